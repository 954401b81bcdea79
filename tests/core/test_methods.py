"""One contract for every way of reconciling answers, then what is particular to each."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from crowdroute.core import learning
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations
from crowdroute.core.methods import METHODS, dawid_skene, glad, weighted
from crowdroute.core.methods.sparse import Incidence
from crowdroute.core.methods.votes import Votes

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
examples = settings(max_examples=20)


def dataset(rows, tasks, workers, labels, questions=(), known=None, group=None):
    """A row is (task, worker, reply), with a question's number after it for a yes or a no."""
    columns = np.array([(*row, NAMED)[:4] for row in rows], np.int64).reshape(-1, 4).T
    sets = np.array([np.isin(range(labels), each) for each in questions], bool).reshape(-1, labels)
    group = np.full(workers, UNGROUPED) if group is None else np.array(group)
    declared = Declarations(np.full(workers, np.nan), np.zeros((workers, labels), bool), group)
    truth = np.array([(known or {}).get(task, UNKNOWN) for task in range(tasks)], np.int64)
    return Dataset(Answers(*columns), sets, declared, truth, np.zeros(tasks))


def crowd(accuracies, tasks=300, labels=3):
    rng = np.random.default_rng(0)
    truth = rng.integers(labels, size=tasks)
    rows = [
        (task, worker, (label + (rng.random() > accuracy) * rng.integers(1, labels)) % labels)
        for task, label in enumerate(truth)
        for worker, accuracy in enumerate(accuracies)
    ]
    return dataset(rows, tasks, len(accuracies), labels), truth


@st.composite
def datasets(draw):
    tasks, workers, labels = draw(st.integers(1, 6)), draw(st.integers(1, 5)), draw(st.integers(2, 4))
    task, worker, label = (st.integers(0, size - 1) for size in (tasks, workers, labels))
    questions = draw(st.lists(st.lists(label, min_size=1, max_size=labels - 1), min_size=2, max_size=2))
    bit = st.integers(0, 1)
    rows = draw(st.lists(st.tuples(task, worker, label) | st.tuples(task, worker, bit, bit), min_size=1, max_size=40))
    group = draw(st.lists(st.integers(UNGROUPED, 1), min_size=workers, max_size=workers))
    return dataset(rows, tasks, workers, labels, questions, draw(st.dictionaries(task, label, max_size=2)), group)


@every_method
@examples
@given(data=datasets())
def test_beliefs_are_probabilities_and_known_labels_are_certain(method, data):
    beliefs, accuracy = method(data)
    assert (beliefs.shape, accuracy.shape) == ((data.tasks, data.labels), (data.workers,))
    assert (beliefs >= 0).all()
    assert_allclose(beliefs.sum(axis=1), 1)
    assert ((accuracy > 0) & (accuracy < 1)).all()
    known = data.known != UNKNOWN
    assert_array_equal(beliefs[known], np.eye(data.labels)[data.known[known]])


@every_method
def test_an_answer_that_stands_alone_is_not_overruled(method):
    rng = np.random.default_rng(0)
    replies = (rng.random(400) < 0.6).astype(int)
    data = dataset([(task, rng.integers(30), reply) for task, reply in enumerate(replies)], 400, 30, 2)
    assert_array_equal(method(data).beliefs.argmax(axis=1), replies)


@every_method
@examples
@given(data=datasets(), seed=st.integers(0, 99))
def test_the_order_of_the_rows_changes_nothing(method, data, seed):
    shuffled = data.answers.take(np.random.default_rng(seed).permutation(len(data.answers.task)))
    for one, other in zip(method(data), method(replace(data, answers=shuffled)), strict=True):
        assert_array_equal(one, other)


@every_method
@examples
@given(said=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 1)), min_size=1, max_size=20))
def test_a_crowd_and_its_mirror_image_tie(method, said):
    rows = said + [(task, worker + 3, 1 - label) for task, worker, label in said]
    assert_allclose(method(dataset(rows, 5, 6, 2)).beliefs, 0.5, atol=1e-6)


@every_method
def test_it_finds_the_labels_and_the_good_workers(method):
    data, truth = crowd([0.95, 0.85, 0.75, 0.65, 0.55])
    beliefs, accuracy = method(data)
    assert (beliefs.argmax(axis=1) == truth).mean() > 0.9
    assert_allclose(accuracy, [0.95, 0.85, 0.75, 0.65, 0.55], atol=0.08)
    assert (np.diff(accuracy) < 0).all()


@every_method
def test_yes_and_no_alone_find_the_labels_and_the_guesser(method):
    rng, questions = np.random.default_rng(0), [[0, 1], [0, 2], [0, 3]]
    truth, accuracies = rng.integers(4, size=200), [0.9] * 9 + [0.5]
    rows = [
        (task, worker, (label in questions[worker % 3]) == (rng.random() < accuracy), worker % 3)
        for task, label in enumerate(truth)
        for worker, accuracy in enumerate(accuracies)
    ]
    beliefs, accuracy = method(dataset(rows, 200, 10, 4, questions))
    assert (beliefs.argmax(axis=1) == truth).mean() > 0.95
    assert accuracy[9] < 0.6 < accuracy[:9].min()


@every_method
@pytest.mark.parametrize("yes", [0, 1])
def test_a_yes_or_a_no_breaks_a_tie(method, yes):
    data = dataset([(0, 0, 0), (0, 1, 1), (0, 2, yes, 0)], 1, 3, 2, questions=[[1]])
    [belief] = method(data).beliefs
    assert belief[yes] > 0.55


@every_method
def test_known_labels_teach_who_is_right(method):
    rows = [(task, worker, (task + worker) % 2) for task in range(21) for worker in range(2)]
    beliefs, accuracy = method(dataset(rows, 21, 2, 2, known={task: task % 2 for task in range(20)}))
    assert accuracy[0] > 0.8 > 0.3 > accuracy[1]
    assert beliefs[20, 0] == 0.5 if method is METHODS["majority"] else beliefs[20, 0] > 0.8


@every_method
def test_a_group_is_little_more_than_one_voice(method):
    rows = [(0, worker, int(worker >= 5)) for worker in range(8)]
    assert method(dataset(rows, 1, 8, 2)).beliefs.argmax() == 0
    assert method(dataset(rows, 1, 8, 2, group=[0] * 5 + [UNGROUPED] * 3)).beliefs.argmax() == 1


@every_method
@pytest.mark.parametrize(("tasks", "workers"), [(0, 0), (2, 0), (2, 3)])
def test_no_answers_leave_every_label_alike(method, tasks, workers):
    beliefs, accuracy = method(dataset([], tasks, workers, 4))
    assert_allclose(beliefs, np.full((tasks, 4), 0.25))
    assert accuracy.shape == (workers,)


@every_method
def test_one_worker_is_believed_and_an_unused_label_never_wins(method):
    said = [0, 1, 1, 3, 0, 3]
    beliefs = method(dataset([(task, 0, label) for task, label in enumerate(said)], 6, 1, 4)).beliefs
    assert beliefs.argmax(axis=1).tolist() == said


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"majority"}))
def test_a_tasks_own_prior_breaks_its_tie(name):
    data = dataset([(0, 0, 0), (0, 1, 1)], 2, 2, 2)
    beliefs = METHODS[name](replace(data, prior=np.array([[0.2, 0.8], [np.nan, np.nan]]))).beliefs
    assert beliefs[0, 1] > 0.7
    assert_allclose(beliefs[1], 0.5, atol=0.15)


@every_method
@pytest.mark.parametrize(("tasks", "workers", "labels"), [(100, 200, 500), (100, 37_332, 40)])
def test_no_array_is_workers_by_labels_by_labels(method, tasks, workers, labels):
    rng, answers = np.random.default_rng(0), max(workers, 600)
    truth, task = rng.integers(labels, size=tasks), np.arange(answers) % tasks
    reply = np.where(rng.random(answers) < 0.9, truth[task], rng.integers(labels, size=answers))
    data = dataset(zip(task, rng.permutation(answers) % workers, reply, strict=True), tasks, workers, labels)
    tracemalloc.start()
    try:
        beliefs = method(data).beliefs
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < workers * labels**2 * 8 / 2
    assert (beliefs.argmax(axis=1) == truth).mean() > 0.95


def test_a_majority_is_the_share_of_the_votes_and_a_no_is_split():
    data = dataset([(0, 0, 0), (0, 1, 0), (0, 2, 1), (0, 3, 0, 0)], 1, 4, 3, questions=[[0]])
    assert_allclose(METHODS["majority"](data).beliefs, [[2 / 4, 1.5 / 4, 0.5 / 4]])


def test_a_worker_under_a_half_still_counts_for_their_answer_among_many_labels():
    beliefs = weighted.e_step(Votes(dataset([(0, 0, 2)], 1, 1, 5)), np.array([0.4]))
    assert_allclose(beliefs.ravel(), [0.15, 0.15, 0.4, 0.15, 0.15], rtol=1e-6)


def test_a_round_of_dawid_skene_equals_the_dense_equations():
    data, _ = crowd([0.9, 0.6, 0.5], tasks=6, labels=4)
    task, worker, reply, _ = data.answers
    beliefs = np.random.default_rng(1).dirichlet(np.ones(4), 6)
    confusion = np.tile(np.where(np.eye(4), 0.7, 0.1), (3, 1, 1))
    np.add.at(confusion, (worker, slice(None), reply), beliefs[task])
    confusion /= confusion.sum(axis=2, keepdims=True)
    expected = np.tile(beliefs.sum(axis=0) + 1, (6, 1))
    np.multiply.at(expected, task, confusion[worker, :, reply])

    columns = dawid_skene.Columns(Votes(data))
    found = dawid_skene.e_step(data, columns, dawid_skene.m_step(data, columns, beliefs.T))
    assert_allclose(found.T, expected / expected.sum(axis=1, keepdims=True), rtol=1e-5)


def test_dawid_skene_sees_through_a_worker_who_swaps_two_labels():
    data, _ = crowd([0.9, 0.9, 0.9])
    swapped = [(task, 3, [1, 0, 2][label]) for task, label in enumerate(data.answers.reply[::3])]
    data = dataset([*zip(*data.answers, strict=True), *swapped, (300, 3, 1)], 301, 4, 3)
    assert METHODS["dawid-skene"](data).beliefs[300].argmax() == 0


def test_glad_finds_a_disputed_task_harder():
    rows = [(task, worker, int(task == 0 and worker < 3)) for task in range(10) for worker in range(7)]
    votes, parameters = Votes(dataset(rows, 10, 7, 2)), glad.Parameters(np.ones(7), np.zeros(10))
    for _ in range(10):
        parameters = glad.m_step(votes, glad.e_step(votes, parameters), parameters)
    assert parameters.log_easiness[0] < 0 < parameters.log_easiness[1:].min()


def test_the_default_believes_what_a_refit_would():
    data, _ = crowd([0.9, 0.7, 0.6], tasks=30)
    fit = learning.fit(data)
    model = learning.LearnedModel(data.declared, fit.parameters)
    assert_allclose(METHODS["default"](data).beliefs, [model.belief(evidence, None) for evidence in fit.evidence])


def test_the_sparse_product_equals_the_dense_one(monkeypatch):
    monkeypatch.setattr("crowdroute.core.methods.sparse.BLOCK", 8)
    rng = np.random.default_rng(0)
    row, column, weight, vector = (
        rng.geometric(0.05, 200) % 90,
        rng.integers(7, size=200),
        rng.random(200),
        rng.random(7),
    )
    dense = np.zeros((90, 7))
    np.add.at(dense, (row, column), weight)
    assert_allclose(Incidence(row, column, 90, weight) @ vector, dense @ vector, atol=1e-6)
