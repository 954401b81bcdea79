"""`crowdroute label`: the smallest labelling front end."""

from typing import Any

from crowdroute.cli import showing
from crowdroute.client import Project
from crowdroute.files.csv import text_of
from crowdroute.schemas.assignments import Assignment

_NOTHING_LEFT = ("finished", "already_seen", "no_match")


def run(project: Project, worker: str | None) -> None:
    answers, earned, told = 0, 0.0, None
    while (leased := project.lease(worker=worker)).assignments:
        [assignment] = leased.assignments
        if (question := assignment.question).guidelines_version != told:
            told = question.guidelines_version
            for line in filter(None, [question.instructions, *map(": ".join, question.descriptions.items())]):
                showing.say(line)
        if (reply := _ask(assignment)) is None:
            project.hand_back(assignment)
            break
        receipt = project.answer(assignment, **reply)
        answers, earned = answers + ("skip" not in reply), earned + receipt.paid
        if receipt.uncounted_reason:
            showing.note(f"That answer is kept, but not paid: {receipt.uncounted_reason.replace('_', ' ')}.")
    ending = "There is no more work for you now." if leased.reason in _NOTHING_LEFT else leased.detail or "Stopped."
    showing.say(f"\n{ending} You gave {answers:,} answer(s), and earned {showing.money(earned)}.")


def _ask(assignment: Assignment) -> dict[str, Any] | None:
    """The fields of the answer, or None to stop."""
    question, data = assignment.question, assignment.data
    shown = data if isinstance(data, dict) else {"task": assignment.task if data is None else data}
    showing.say("\n" + "\n".join(f"{key}: {text_of(value)}" for key, value in shown.items()))
    replies: dict[str, Any] = {"yes": {"yes": True}, "no": {"yes": False}}
    if question.kind == "label":
        replies = {label: {"label": label} for label in question.labels}
    # Numbers would be ambiguous beside labels that are numbers.
    keys = {} if any(map(str.isdecimal, replies)) else {str(at): name for at, name in enumerate(replies, 1)}
    menu = "  ".join([f"[{key}] {name}" for key, name in keys.items()] or replies)
    while True:
        showing.say(f"{question.text}  {menu}  (/skip, /quit)")
        try:
            typed = input("> ").strip()
        except (EOFError, KeyboardInterrupt):
            return None
        alike = [name for name in replies if name.casefold() == typed.casefold()]
        if name := typed if typed in replies else keys.get(typed) or (alike[0] if len(alike) == 1 else None):
            return replies[name]  # type: ignore[no-any-return]
        if typed in ("/skip", "/quit"):
            return {"skip": True} if typed == "/skip" else None
