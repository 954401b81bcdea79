"""Whole campaigns of simulated workers whose qualities the service has to learn."""

from collections import Counter
from contextlib import contextmanager
from random import Random

from benchmarks.cascade import cascade
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers
from crowdroute.services.campaigns import forecasts
from crowdroute.services.leasing import routing
from crowdroute.services.people import reliability, workers
from crowdroute.simulation.sandbox import sandbox

HABIT = "always the first label"


class Campaign:
    def __init__(self, box, accuracies, truth, rng):
        self.box, self.accuracies, self.truth, self.rng = box, accuracies, truth, rng

    def work(self, **request):
        """Returns who answered, if anyone was asked."""
        for lease in self.box.do(routing.lease, LeaseRequest(**request)).assignments:
            accuracy, truth = self.accuracies[lease.worker], self.truth[lease.task]
            label = "a" if accuracy == HABIT else "ab"[(truth == "b") == (self.rng.random() < accuracy)]
            self.box.do(answers.submit, Submission(assignment=lease.id, label=label))
            if self.box.refit_is_due():
                self.box.refit()
            return lease.worker
        return None

    def push(self, start, stop):
        given = Counter()
        for number in range(start, stop):
            while worker := self.work(task=str(number)):
                given[worker] += 1
        self.box.refit()
        return given

    def accuracy(self, start, stop):
        found = self.box.tasks(list(map(str, range(start, stop))))
        return sum(task.label == "ab".index(self.truth[id]) for id, task in found.items()) / len(found)

    def worker(self, id):
        return self.box.do(reliability.read, id)


@contextmanager
def campaign(accuracies, tasks, share_of_b=0.5, seed=0, fields=None, **settings):
    rng = Random(seed)
    truth = {str(number): "ab"[rng.random() < share_of_b] for number in range(tasks)}
    new = NewProject(**{"id": "p", "labels": ["a", "b"], "target_confidence": 0.7} | settings)
    crowd = [WorkerUpload(id=id, **(fields or {})) for id in accuracies]
    with sandbox(new, crowd, [TaskUpload(id=id) for id in truth], rng) as box:
        yield Campaign(box, dict(accuracies), truth, rng)


def middling(count, accuracy=0.75):
    return {f"w{number}": accuracy for number in range(count)}


def test_the_best_worker_is_found_and_still_checked():
    with campaign(middling(7) | {"best": 0.96}, 1500) as run:
        run.push(0, 1000)
        given = run.push(1000, 1500)
        assert given["best"] > 450
        assert 15 < given.total() - given["best"] < 150
        assert 0.88 < run.worker("best").accuracy < 0.98


def test_a_better_newcomer_is_tried_and_takes_over():
    with campaign(middling(5, 0.8), 2500) as run:
        run.push(0, 500)
        run.accuracies["new"] = 0.98
        run.box.do(workers.upload, [WorkerUpload(id="new")])
        run.push(500, 2200)
        assert run.push(2200, 2500).most_common(1)[0][0] == "new"


def test_a_favourite_who_gets_worse_loses_the_work_and_their_recent_tasks_are_redone():
    with campaign(middling(5, 0.85) | {"star": 0.98}, 2600) as run:
        assert run.push(0, 1500).most_common(1)[0][0] == "star"
        run.accuracies["star"] = 0.5
        for start in range(1500, 2400, 100):
            run.push(start, start + 100)
        assert run.push(2400, 2600)["star"] < 20
        star = run.worker("star")
        assert star.former_accuracy > 0.9 > 0.7 > star.accuracy
        assert run.push(0, 1400).total() < 100, "the work from before still stands"
        run.push(1400, 2600)
        assert run.accuracy(1500, 2600) > 0.82
        assert not any(run.worker(id).former_accuracy for id in middling(5))


def test_workers_who_agree_by_habit_do_not_take_over():
    with campaign(middling(4, 0.8) | dict.fromkeys(("h0", "h1", "h2"), HABIT), 800) as run:
        run.push(0, 600)
        given = run.push(600, 800)
        assert given["h0"] + given["h1"] + given["h2"] < 0.1 * given.total()
        assert run.accuracy(600, 800) > 0.72


def test_repeats_do_not_raise_a_workers_own_rating():
    with campaign({"same": HABIT}, 150, fields={"repeatable": True}, target_confidence=0.9) as run:
        run.push(0, 150)
        assert run.worker("same").accuracy is None


def test_pull_gives_the_poor_little_and_finishes():
    with campaign(middling(4, 0.92) | {f"poor{n}": 0.55 for n in range(4)}, 700, target_confidence=0.8) as run:
        given = Counter(run.work(worker=run.rng.choice(list(run.accuracies))) for _ in range(5000))
        assert sum(given[f"poor{n}"] for n in range(4)) < 0.2 * (given.total() - given[None])
        assert run.box.do(lambda project: project.ledger.open) == 0


def test_a_rare_costly_label_is_found_among_learned_workers():
    with campaign(middling(8, 0.9), 1200, share_of_b=0.04, error_cost={"a": 20, "b": 600}) as run:
        spent = run.push(0, 1200).total() + run.push(0, 1200).total()
        rare = run.box.tasks([id for id, label in run.truth.items() if label == "b"]).values()
        assert sum(task.label == 1 for task in rare) >= 0.9 * len(rare)
        assert spent < 1200 * 4.5
        assert run.accuracy(0, 1200) > 0.97
        assert max(run.worker(id).accuracy for id in run.accuracies) < 0.96, (
            "checking only safe replies must not flatter"
        )


def test_a_learned_forecast_holds_what_is_then_spent():
    with campaign(middling(12, 0.85), 900, target_confidence=0.95) as run:
        run.push(0, 200)
        low, high = run.box.do(forecasts.read).cost_range
        assert low < run.push(0, 900).total() < high < 3 * low


def test_models_that_share_errors_and_an_expert_meet_the_target_for_a_quarter_of_the_experts_price():
    outcome = cascade(seed=0, size=3_000)
    assert outcome.right > max(0.95, outcome.majority_right)
    assert outcome.cost <= 0.25


def test_models_that_share_many_errors_are_not_trusted_for_agreeing():
    assert cascade(seed=0, size=400, shared=0.09).right_of_done > 0.95
