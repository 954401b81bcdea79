"""The default model, on seeded crowds."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations
from crowdroute.core.learning import LearnedModel, fit
from crowdroute.core.model import Reply


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def declare(workers, labels=2, quality=np.nan, group=UNGROUPED):
    return Declarations(np.full(workers, quality), np.zeros((workers, labels), bool), np.full(workers, group))


def noisy(rng, truth, accuracy, labels):
    wrong = (truth + rng.integers(1, labels, truth.shape)) % labels
    return np.where(rng.random(truth.shape) < accuracy, truth, wrong)


def dataset(said, labels):
    """From a task × worker table of labels, with -1 for no answer."""
    task, worker = np.nonzero(np.asarray(said) >= 0)
    tasks, workers = np.shape(said)
    answers = Answers(task, worker, np.asarray(said)[task, worker], np.full(len(task), NAMED))
    unknown = np.full(tasks, UNKNOWN)
    return Dataset(answers, np.zeros((0, labels), bool), declare(workers, labels), unknown, np.zeros(tasks))


def crowd(rng, tasks, accuracies, labels=2, overlap=None, shares=None):
    truth = rng.choice(labels, tasks, p=shares)
    said = noisy(rng, np.repeat(truth[:, None], len(accuracies), axis=1), np.array(accuracies), labels)
    if overlap:
        said[rng.random(said.shape).argsort(axis=1) >= overlap] = -1
    return dataset(said, labels), truth


def copies(rng, tasks, labels, people=0):
    """Five copies of an 80% model, then independent 80% people."""
    truth = rng.integers(labels, size=tasks)
    said = noisy(rng, np.repeat(truth[:, None], 1 + people, axis=1), 0.8, labels)
    return dataset(said[:, [0, 0, 0, 0, *range(1 + people)]], labels), truth


def with_known(data, truth, count, audit=False):
    given = np.arange(data.tasks) < count
    return replace(data, known=np.where(given, truth, UNKNOWN), audit=1.0 * given * audit)


def fitted(data):
    result = fit(data)
    model = LearnedModel(data.declared, result.parameters)
    return model, model.belief(result.evidence, data.prior)


def absorbed(model, replies):
    evidence = model.blank()
    for at, reply in enumerate(replies):
        evidence = model.absorb(evidence, reply, replies[:at])
    return evidence


def confidence(model, workers, label=0):
    return model.belief(absorbed(model, [Reply(worker, label) for worker in workers]), None)[label]


@pytest.mark.parametrize("labels", [2, 5, 100])
def test_one_answer_is_worth_its_declared_quality(rng, labels):
    assert confidence(LearnedModel(declare(1, labels, 0.97), None), [0]) == pytest.approx(0.97)


def test_a_fit_of_unchecked_answers_keeps_a_declared_quality(rng):
    data = replace(crowd(rng, 30, [0.97])[0], declared=declare(1, quality=0.97))
    assert fitted(data)[1].max(axis=1) == pytest.approx(0.97)


@pytest.mark.parametrize("labels", [2, 5])
def test_a_worker_proven_on_gold_closes_a_task_alone(rng, labels):
    model, _ = fitted(with_known(*crowd(rng, 100, [0.99, 0.7, 0.7], labels), 100))
    assert confidence(model, [0]) > 0.95 > confidence(model, [1])


def test_five_newcomers_reach_95_and_ten_reach_99():
    model = LearnedModel(declare(10), None)
    assert confidence(model, range(3)) < 0.95 < confidence(model, range(5)) < 0.99 < confidence(model, range(10))


@pytest.mark.parametrize("tasks", [1, 2, 5])
def test_the_first_fit_keeps_the_first_tasks_finished(rng, tasks):
    assert fitted(crowd(rng, tasks, [1] * 5)[0])[1].max(axis=1).min() > 0.95


@pytest.mark.parametrize("tasks", [40, 100, 500])
@pytest.mark.parametrize(("labels", "shares"), [(2, None), (2, [0.9, 0.1]), (5, None)])
@pytest.mark.parametrize(("workers", "overlap"), [(2, 2), (3, 3), (8, 3)])
def test_perfect_workers_finish_their_tasks(rng, tasks, labels, shares, workers, overlap):
    data, truth = crowd(rng, tasks, [1] * workers, labels, overlap, shares)
    model, beliefs = fitted(data)
    assert beliefs[np.arange(tasks), truth].min() > 0.95
    assert min(confidence(model, range(overlap), label) for label in range(labels)) > 0.95


def test_near_perfect_workers_finish_where_they_agree(rng):
    data, _ = crowd(rng, 500, [0.99] * 3)
    unanimous = np.ptp(data.answers.reply.reshape(-1, 3), axis=1) == 0
    assert fitted(data)[1][unanimous].max(axis=1).min() > 0.95


@pytest.mark.parametrize("audit", [False, True])
def test_known_labels_free_twins_who_are_right(rng, audit):
    data, truth = crowd(rng, 300, [1, 1, 1])
    suspected, _ = fitted(data)
    freed, _ = fitted(with_known(data, truth, 30, audit))
    assert (suspected.errs_with(0), freed.errs_with(0)) == ([1, 2], [])
    assert confidence(suspected, range(3)) < 0.99 < confidence(freed, range(3))


@pytest.mark.parametrize("labels", [2, 4, 50])
@pytest.mark.parametrize("people", [0, 1, 3])
@pytest.mark.parametrize("gold", [0, 30])
def test_five_undeclared_copies_do_not_close_a_task_at_99(rng, labels, people, gold):
    model, _ = fitted(with_known(*copies(rng, 200, labels, people), gold))
    assert model.errs_with(0) == [1, 2, 3, 4]
    assert confidence(model, range(5)) < 0.99


@pytest.mark.parametrize("quality", [np.nan, 0.8])
def test_five_declared_copies_do_not_close_a_task_at_95(rng, quality):
    declared = declare(5, 4, quality, group=0)
    model, beliefs = fitted(replace(copies(rng, 200, 4)[0], declared=declared))
    assert max(beliefs.max(), confidence(model, range(5)), confidence(LearnedModel(declared, None), range(5))) < 0.95


def test_declarations_made_after_a_fit_count_at_once(rng):
    data, _ = crowd(rng, 20, [0.8] * 5)
    parameters = fit(data).parameters
    apart, together = (LearnedModel(declare(7, group=group), parameters) for group in (UNGROUPED, 3))
    assert confidence(together, range(5)) < confidence(apart, range(2))
    assert together.errs_with(6) == [0, 1, 2, 3, 4, 5]
    praised = LearnedModel(declare(7, quality=0.97), parameters)
    assert confidence(praised, [0]) > confidence(apart, [0]) + 0.05
    assert praised.accuracy[6] == pytest.approx(0.97)

    grouped_fit = fit(replace(data, declared=declare(5, group=3))).parameters
    assert not LearnedModel(data.declared, grouped_fit).is_grouped(0)


@pytest.mark.parametrize("labels", [2, 4])
def test_a_better_than_chance_worker_who_agrees_never_lowers_the_confidence(rng, labels):
    data, truth = crowd(rng, 100, [0.3, 0.55, 0.6, 0.7, 0.8, 0.9, 0.99], labels)
    declared = declare(7, labels, group=np.array([-1, 0, -1, -1, 0, -1, 0]))
    model, _ = fitted(with_known(replace(data, declared=declared), truth, 40, audit=True))
    for trial in range(500):
        replies = [Reply(worker, rng.integers(labels)) for worker in rng.integers(7, size=rng.integers(6))]
        prior = rng.dirichlet(np.ones(labels) / 2) if trial % 2 else None
        before = model.belief(absorbed(model, replies), prior)
        agreeing = Reply(rng.choice(np.flatnonzero(model.accuracy > 1 / labels)), before.argmax())
        assert model.belief(absorbed(model, [*replies, agreeing]), prior)[agreeing.value] >= before.max() - 1e-12


def test_the_order_of_rows_does_not_matter(rng):
    data = with_known(*copies(rng, 200, 3, people=3), 20, audit=True)
    shuffled = replace(data, answers=data.answers.take(rng.permutation(len(data.answers.task))))
    first, second = fit(data), fit(shuffled)
    assert (first.evidence == second.evidence).all()
    assert (first.held_out == second.held_out).all()


def test_the_order_of_a_groups_answers_does_not_matter():
    model = LearnedModel(declare(4, 3, np.array([0.6, 0.9, 0.7, 0.8]), group=0), None)
    orders = permutations([Reply(0, 1), Reply(1, 1), Reply(2, 1), Reply(3, 0)])
    assert np.ptp([model.belief(absorbed(model, order), None) for order in orders], axis=0).max() < 1e-12


def test_a_tie_stays_a_tie():
    _, [belief] = fitted(dataset([[0, 1]], labels=3))
    assert belief[0] == belief[1] > belief[2]


def test_gold_stays_fixed_against_a_majority(rng):
    model, _ = fitted(with_known(*crowd(rng, 60, [1, 0, 0, 0]), 60))
    assert model.accuracy[0] > 0.9 > 0.1 > model.accuracy[1:].max()


def test_a_held_out_belief_knows_nothing_of_its_own_ruling(rng):
    data = with_known(*crowd(rng, 60, [0.7] * 3, labels=3), 21, audit=True)
    known = data.known.copy()
    known[7] = (known[7] + 1) % 3
    before, after = fit(data).held_out, fit(replace(data, known=known)).held_out
    assert before.shape == (21, 3)
    assert (before[7] == after[7]).all()
    assert (before[8] != after[8]).all()


def test_an_audit_reveals_an_error_that_the_whole_crowd_shares(rng):
    data, apparent = crowd(rng, 600, [0.9] * 5)
    truth = noisy(rng, apparent, 0.8, 2)
    assert fitted(data)[1].max(axis=1).mean() > 0.95
    assert fitted(with_known(data, truth, 100, audit=True))[1].max(axis=1).mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(("tasks", "labels", "gold"), [(500, 2, 0), (100, 4, 0), (200, 2, 200)])
def test_intervals_cover_95_in_100(rng, tasks, labels, gold):
    covered = []
    for accuracies in rng.uniform(0.6, 0.95, (20, 30)):
        model, _ = fitted(with_known(*crowd(rng, tasks, accuracies, labels, overlap=3), gold))
        low, high = np.transpose([model.interval(worker) for worker in range(30)])
        covered.append((low <= accuracies) & (accuracies <= high))
    assert 0.935 < np.mean(covered) < 0.98


def test_an_interval_near_one_reaches_further_down_than_up(rng):
    model, _ = fitted(with_known(*crowd(rng, 30, [1]), 30))
    low, high = model.interval(0)
    assert 0.8 < low < 0.9 < model.accuracy[0] < high <= 1


def test_only_a_second_voice_or_a_known_label_checks_a_worker():
    said = np.full((4, 7), -1)
    said[0, 0], said[1, 1], said[2, 2:4], said[3, 4:6] = 0, 0, [0, 1], 1  # alone, on gold, in dispute, with a copy
    declared = declare(7, group=np.array([-1, -1, -1, -1, 0, 0, -1]))
    model, _ = fitted(replace(dataset(said, 2), declared=declared, known=np.array([UNKNOWN, 1, UNKNOWN, UNKNOWN])))
    assert (model.checked > 0).tolist() == [False, True, True, True, False, False, False]


@pytest.mark.parametrize(("labels", "shares"), [(2, None), (4, None), (2, [0.95, 0.05])])
def test_it_comes_close_to_an_oracle_that_knows_the_workers(rng, labels, shares):
    accuracies = rng.uniform(0.6, 0.95, 20)
    data, truth = crowd(rng, 2000, accuracies, labels, 5, shares)
    task, worker, reply, _ = data.answers
    oracle = np.zeros((2000, labels)) + np.log(shares or 1)
    np.add.at(oracle, (task, reply), np.log(accuracies * (labels - 1) / (1 - accuracies))[worker])
    _, beliefs = fitted(data)
    accuracy = (beliefs.argmax(axis=1) == truth).mean()
    assert accuracy > (oracle.argmax(axis=1) == truth).mean() - 0.005
    assert beliefs.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_it_sees_through_a_lean_that_most_workers_share(rng):
    truth, leans = rng.integers(2, size=300), np.arange(15) < 10
    yes = np.where(truth[:, None], np.where(leans, 0.98, 0.8), np.where(leans, 0.75, 0.2))
    _, beliefs = fitted(dataset(1 * (rng.random(yes.shape) < yes), 2))
    assert (beliefs.argmax(axis=1) == truth).mean() > 0.93


def test_it_learns_from_yes_no_answers(rng):
    sets = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]], bool)[np.arange(9) % 3]
    truth, (task, worker) = rng.integers(4, size=1000), np.divmod(np.arange(9000), 9)
    yes = 1 * (rng.random(9000) < np.where(sets[worker, truth[task]], 0.95, 0.3))
    declared = replace(declare(9, 4), sets=sets)
    data = Dataset(Answers(task, worker, yes, worker), sets, declared, np.full(1000, UNKNOWN), np.zeros(1000))
    model, beliefs = fitted(data)
    assert model.channels.rates == pytest.approx(np.where(sets, 0.95, 0.3), abs=0.07)
    live = absorbed(model, [Reply(worker, yes[worker], sets[worker]) for worker in range(9)])
    assert model.belief(live, None) == pytest.approx(beliefs[0], abs=0.02)


def test_one_belief_and_many_are_the_same(rng):
    data, _ = copies(rng, 100, 3, people=2)
    prior = rng.dirichlet(np.ones(3) / 3, 100)
    prior[::2], prior[1] = np.nan, [1, 0, 0]
    result = fit(replace(data, prior=prior))
    model = LearnedModel(data.declared, result.parameters)
    many = model.belief(result.evidence, prior)
    assert np.allclose(many, [model.belief(*task) for task in zip(result.evidence, prior, strict=True)], atol=1e-12)
    assert np.allclose(many[::2], model.belief(result.evidence[::2], None))
    assert np.allclose([model.belief(model.blank(), own) for own in prior[1::2]], prior[1::2])


def test_a_fit_of_many_batches_agrees_with_absorb(rng):
    data, _ = crowd(rng, 2000, [0.8] * 5, labels=20)
    model, beliefs = fitted(data)
    for task in (0, 1000, 1999):
        replies = [Reply(*answer) for answer in enumerate(data.answers.reply[5 * task : 5 * task + 5])]
        assert model.belief(absorbed(model, replies), None) == pytest.approx(beliefs[task], abs=0.02)


def test_thousands_of_answers_leave_every_label_possible():
    model = LearnedModel(declare(1, 3), None)
    belief = model.belief(model.absorb(model.blank(), Reply(0, 1)) * [[5000], [5000], [1], [5000]], None)
    assert belief[1] > 0.99
    assert belief.min() > 0


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (3, 0), (3, 2)])
def test_a_project_without_answers_can_be_fitted(shape):
    data = dataset(np.full(shape, -1), labels=3)
    _, beliefs = fitted(with_known(data, np.zeros(data.tasks, int), 1, audit=True))
    assert beliefs.shape == (shape[0], 3)
    assert np.allclose(beliefs, 1 / 3, atol=0.02)


def test_a_run_of_luck_among_many_good_workers_makes_no_twins(rng):
    model, _ = fitted(crowd(rng, 250, [0.96] * 30, overlap=12)[0])
    assert not any(map(model.is_grouped, range(30)))


@pytest.mark.parametrize(("varies", "passes"), [(False, False), (True, True)])
def test_a_worker_who_only_ever_repeats_themselves_has_one_voice(rng, varies, passes):
    truth = rng.integers(2, size=300)
    said = noisy(rng, np.repeat(truth[:, None], 5, axis=1), 0.8, 2)
    data = dataset(said if varies else said[:, [0, 0, 0, 3, 4]], 2)
    answers = data.answers._replace(worker=np.maximum(data.answers.worker - 2, 0))
    model, _ = fitted(replace(data, answers=answers, declared=declare(3)))
    assert (confidence(model, [0] * 8) > 0.95) == passes
