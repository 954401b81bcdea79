"""What finishing a project will cost, from a rehearsal of a sample of its tasks."""

import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from crowdroute.core import forecast, overlap
from crowdroute.core.arrays import Ints
from crowdroute.core.forecast import Case, Ending, Rehearsal
from crowdroute.db.records import Status, Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import assignments, tasks
from crowdroute.schemas.fields import from_micros
from crowdroute.schemas.forecasts import Forecast, Outlook
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.replies import Replies
from crowdroute.services.project import Project

USUAL_TARGETS = (0.8, 0.9, 0.95, 0.99)
REHEARSALS: dict[Status, int] = {"open": 300, "done": 100, "review": 50}
FEWEST, STEPS = 3, 10  # long rehearsals are cut down to fewer, at so many answers for each that was planned
LISTED = 20_000  # a status with more tasks is sampled by guessing their numbers
RECENT = 300  # assignments that show who does the work
WHOLE_CROWD = 0.5  # a push that compared this share of the active workers had its pick

_NUMBERS = sa.select(tasks.c.number).where(matches(tasks, "status"), spanned(tasks))
_GUESSED = sa.select(tasks.c.number).where(
    among(tasks.c.number, "numbers"), unindexed(tasks.c.status) == sa.bindparam("status")
)
_RECENT = (
    sa.select(assignments.c.worker, assignments.c.status, assignments.c.why)
    .where(spanned(assignments))
    .order_by(assignments.c.number.desc())
    .limit(constant(RECENT))
)


def read(project: Project, others: Sequence[float] = ()) -> Forecast:
    """The same state gives the same forecast."""
    ledger, own, rng = project.ledger, project.setup.settings.target_confidence, np.random.default_rng(0)
    targets = [own, *sorted(set(others or USUAL_TARGETS) - {own})]
    rehearsal = _rehearsal(project, rng)

    endings, unstaffed = defaultdict[Status, list[list[Ending]]](list), 0
    for status, planned in REHEARSALS.items():
        sample, steps = _sample(project, status, planned, rng), 0
        cases = _cases(project, sample)
        for count in range(planned if sample else 0):
            task, case = sample[count % len(sample)], cases[count % len(sample)]
            if steps > STEPS * planned and count >= FEWEST:
                break
            endings[status].append(_play(rehearsal, task, case, targets))
            steps += max(ending.answers for ending in endings[status][-1])
        if status == "open" and cases:
            unstaffed = round(ledger.open * sum(not case.able.any() for case in cases) / len(cases))

    def outlook(at: int) -> Outlook:
        strata = [(getattr(ledger, status), [each[at] for each in played]) for status, played in endings.items()]
        return _outlook(project, targets[at], strata, ledger.reserved)

    first, *rest = map(outlook, range(len(targets)))
    return Forecast(**dict(first), others=rest, unstaffed=unstaffed)


def afresh(project: Project, numbers: Sequence[int], same_workers: bool) -> Forecast:
    """For these tasks alone, if their answers were set aside."""
    setup, rng, target = project.setup, np.random.default_rng(0), project.setup.settings.target_confidence
    sample = list(project.tasks_numbered(rng.permutation(numbers)[: REHEARSALS["open"]].tolist()).values())
    rehearsal, replies, endings, unstaffed = _rehearsal(project, rng), Replies(project, sample), [], 0
    for task in sample:
        able = setup.active & (setup.members(task.queue) if same_workers else replies.unused(task))
        task.evidence = task.finished_under = None
        case = Case(
            beliefs.evidence_of(setup, task), beliefs.prior_of(setup, task), [], able, overlap.lot(task.position)
        )
        endings += rehearsal.play(case, [target])
        unstaffed += not able.any()
        if len(endings) >= FEWEST and sum(each.answers for each in endings) > STEPS * REHEARSALS["open"]:
            break
    outlook = _outlook(project, target, [(len(numbers), endings)] if endings else [], held=0)
    return Forecast(**dict(outlook), others=[], unstaffed=round(len(numbers) * unstaffed / max(len(endings), 1)))


def _rehearsal(project: Project, rng: np.random.Generator) -> Rehearsal:
    setup, settings = project.setup, project.setup.settings
    checks = forecast.check_rates(setup.learned.known_from) * setup.learns
    limits = settings.min_answers, settings.max_answers
    return Rehearsal(setup.router, setup.declared.sets, checks, _habits(project), *limits, rng)


def _play(rehearsal: Rehearsal, task: Task, case: Case, targets: list[float]) -> list[Ending]:
    """A closed task stays as it is, unless the target changes against it."""
    own, as_it_is = targets[0], Ending(0, 0, task.status == "done")
    if task.truth is not None:
        return [as_it_is] * len(targets)
    changed = [t for t in targets if task.status == "open" or (t > own if task.status == "done" else t != own)]
    played = dict(zip(changed, rehearsal.play(case, changed) if changed else (), strict=True))
    return [played.get(target, as_it_is) for target in targets]


def _outlook(project: Project, target: float, endings: list[tuple[int, list[Ending]]], held: int) -> Outlook:
    """`endings` has a sample for each stratum of tasks, with its size. `held` is what is reserved for them."""
    ledger, setup = project.ledger, project.setup
    strata = [(size, np.array(found, dtype=float)) for size, found in endings]
    _, answers, done = sum((size * found.mean(axis=0) for size, found in strata), np.zeros(3)).tolist()
    checked = float(setup.learned.checked.sum()) if setup.learns else None
    with_gold = 1 + setup.settings.gold_rate * bool(ledger.gold)
    costs = forecast.total([(size, with_gold * found[:, 0]) for size, found in strata], checked)
    cost, low, high = (max(round(each), held) for each in costs)
    return Outlook(
        target=target,
        cost=from_micros(cost),
        cost_range=(from_micros(low), from_micros(high)),
        answers=round(with_gold * answers),
        done=round(done),
        within_budget=cost <= ledger.remaining + held,
    )


def _sample(project: Project, status: Status, size: int, rng: np.random.Generator) -> list[Task]:
    ledger = project.ledger
    if (count := getattr(ledger, status)) <= LISTED:
        numbers = project.tx.scalars(_NUMBERS, status=status, **ledger.span())
    else:
        guesses = ledger.base + 1 + rng.integers(ledger.tasks, size=size * ledger.tasks // count)
        numbers = project.tx.scalars(_GUESSED, status=status, numbers=packed(guesses.tolist()))
    numbers = rng.permutation(sorted(numbers))[:size].tolist()
    found = project.tasks_numbered(numbers)
    return [found[number] for number in numbers]


def _cases(project: Project, sample: list[Task]) -> list[Case]:
    setup, replies = project.setup, Replies(project, sample)
    histories = beliefs.histories(project, [task.number for task in sample if task.answers and task.truth is None])

    def case(task: Task) -> Case:
        history, evidence = histories[task.number], beliefs.evidence_of(setup, task)
        if task.model_version != project.ledger.model_version:
            evidence = beliefs.in_play_only(setup, task, beliefs.evidence_from(setup.model, history))
        lot = overlap.lot(task.position) if task.status == "open" else 1
        return Case(evidence, beliefs.prior_of(setup, task), history, replies.unused(task) & setup.active, lot)

    return [case(task) for task in sample]


def _habits(project: Project) -> Ints:
    crowd, habits = project.setup.active.sum(), []
    for worker, status, why in project.tx.tuples(_RECENT, **project.ledger.span()):
        facts = json.loads(why)
        if status in ("open", "answered") and facts["mode"] != "gold":
            free = facts["mode"] == "push" and facts["considered"] >= WHOLE_CROWD * crowd
            habits.append(forecast.ANYONE if free else worker)
    return np.array(habits, dtype=np.int64)
