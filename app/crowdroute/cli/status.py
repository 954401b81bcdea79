"""`crowdroute status`."""

from collections.abc import Iterator

from crowdroute.cli import showing
from crowdroute.cli.showing import money
from crowdroute.client import Client, Project
from crowdroute.files.sheet import some
from crowdroute.schemas.forecasts import Forecast
from crowdroute.schemas.projects import ProjectView


def of_all(client: Client, as_json: bool) -> None:
    projects = list(client.projects())
    if as_json or not projects:
        return showing.report(projects, as_json, "There are no projects yet. Start with: crowdroute create --help")
    figures = ("Tasks", "Open", "Done", "Review", "Answers", "Spent")
    rows = (
        (
            each.id,
            *(f"{getattr(each.counts, name.lower()):,}" for name in figures[:-1]),
            money(each.spent),
            "paused" * each.paused,
        )
        for each in projects
    )
    return showing.table(("Project", *figures, ""), rows, figures)


def of_one(project: Project, as_json: bool) -> None:
    view = project.read()
    if as_json:
        return showing.report(view, True, "")
    forecast = project.forecast(view.target_confidence) if view.counts.open and view.counts.workers else None
    showing.table((view.id, "paused" * view.paused), _facts(view, forecast))
    for line in _attention(view, forecast):
        showing.say(f"! {line}")
    return None


def _facts(view: ProjectView, forecast: Forecast | None) -> Iterator[tuple[str, str]]:
    counts = view.counts
    yield "Labels", some([label.name for label in view.labels], 10)
    yield "Target", f"{view.target_confidence:g}, with at most {view.max_answers:,} answers a task"
    states = {"done": counts.done, "open": counts.open, "in review": counts.review, "cancelled": counts.cancelled}
    parts = ", ".join(f"{count:,} {state}" for state, count in states.items() if count)
    yield "Tasks", f"{counts.tasks:,}" + f": {parts}" * bool(parts) + f" ({counts.gold:,} golden)" * bool(counts.gold)
    yield "Workers", f"{counts.workers:,}"
    yield "Answers", f"{counts.answers:,}" + f", and {counts.leases:,} under way" * bool(counts.leases)
    yield "Spent", money(view.spent) + ("" if view.budget is None else f" of {money(view.budget)}")
    if forecast:
        low, high = (f"{amount:,.2f}" for amount in forecast.cost_range)
        yield "To finish", f"about {forecast.cost:,.2f} ({low} to {high})"


def _attention(view: ProjectView, forecast: Forecast | None) -> Iterator[str]:
    for kind in ("tasks", "workers"):
        if not getattr(view.counts, kind):
            yield f"There are no {kind} yet: crowdroute import {view.id} {kind} FILE"
    if view.counts.review:
        yield f"{view.counts.review:,} task(s) need an expert: crowdroute review {view.id}"
    if view.counts.quarantined:
        yield f"{view.counts.quarantined:,} delivered answer(s) could not be applied: crowdroute quarantine {view.id}"
    if forecast and not forecast.within_budget:
        yield f"The budget is unlikely to cover the rest: crowdroute set {view.id} budget=AMOUNT"
    if view.unstaffed_queues:
        yield f"No active worker is in these queues: {some(view.unstaffed_queues)}."
    if view.inseparable_pairs:
        yield f"No active worker can tell these apart: {some([' and '.join(each) for each in view.inseparable_pairs])}."
