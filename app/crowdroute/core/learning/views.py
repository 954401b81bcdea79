"""The default model: two views of a crowd, pooled, then discounted for the errors that workers share.

Each view is a Dawid-Skene model (Dawid and Skene, 1979), fitted by EM:

- the *coin* view gives a worker one accuracy, and learns how common each label is;
- the *confusion* view gives a worker a hit rate for each label, and does not.

A worker's confusion matrix is their hit rates on the diagonal, and the crowd's pattern of errors off it.
A worker has J + 2 *rates* of being right: one for each true label when naming it, then two for yes/no
questions, with the label outside the set and inside it.

A task's evidence is its log-likelihoods under each view, 2 x J, and starts as zeros.
Inside the fit, arrays are label-major (J x tasks), which NumPy reduces far faster when J is small.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

COIN, CONFUSION = 0, 1
NAMED = UNKNOWN = UNGROUPED = -1
TINY = 1e-300

# Priors. A weight is a number of imagined answers: more steadies a small project, and learns more slowly.
FIRST_ACCURACY = 0.75  # of a crowd that we know nothing about
CROWD_WEIGHT = 20  # holds the crowd's accuracy to that
WORKER_WEIGHT = 6  # holds a worker to the crowd's accuracy, and each of their rates to their own
DECLARED_WEIGHT = 30  # holds a worker to their declared quality
PATTERN_WEIGHT = 3  # for each pair of labels, holds errors to an even spread
CLASS_WEIGHT = 20  # for each label, holds the class prior to uniform
BEST_RATE = 0.995  # agreement cannot prove more, and no single answer may be beyond appeal

# EM stops early on purpose. More rounds sharpen the estimates, but let the majority label swallow the others.
ROUNDS = (6, 8)
COIN_SHARE = 0.65  # more gains where one label dominates, and loses where workers lean towards a label
SUSPECT = 0.14  # the coin view is dropped if it leaves errors this correlated; more lets biased crowds mislead it
FADE = 0.05  # it fades out over this much correlation before that
MISFIT = 2.0  # or as the other view comes to explain a task better by this many nats

FIRST_CORRELATION = 0.07  # about that of real crowds; more makes a young project buy more answers
CORRELATION_WEIGHT = 50  # holds it to that; in units of error variance, so about 400 checked answers
LEAST_CORRELATION = 0.02  # less saves answers on independent crowds, and trusts real ones that only look so
KNEE = 0.12  # log-odds flatten beyond KNEE / correlation; more closes more tasks, and more of them wrongly
# Each repeat of a reply within a group counts this much of the one before. Less suits copies, more suits colleagues.
GROUP_ECHO = 0.2  # a declared group is worth at most 1.25 voices
TWIN_ECHO = 0.5  # twins, who may be experts, two: enough for 0.95, and not for 0.99
TWINS = 0.08  # twins disagree at most this much as often as chance; more would join independent experts
AUDIT_RIDGE = 3.0  # holds the calibration to the unaudited model; less follows the noise of a small audit


class Answers(NamedTuple):
    """One entry an answer. `reply` is a label where `question` is NAMED, else 1 for yes and 0 for no."""

    task: Ints
    worker: Ints
    reply: Ints
    question: Ints  # a row of `sets`, or NAMED

    def take(self, rows: slice | Ints | Bools) -> "Answers":
        return Answers(*(column[rows] for column in self))


@dataclass(frozen=True)
class Model:
    """Save it with `np.savez(file, **vars(model))`, and load it with `Model(**np.load(file))`."""

    rates: Floats  # workers x 2 x (J + 2)
    patterns: Floats  # 2 x J x J: P(names z | label y, wrong)
    log_prior: Floats  # 2 x J
    shares: Floats  # 2: each view's weight in the pool
    sharpness: Floats  # scalar: multiplies the evidence; 1 until audited
    correlation: Floats  # scalar: of two workers' errors on one task
    newcomer: Floats  # scalar: the accuracy of a worker whom nothing has checked
    accuracy: Floats  # workers
    checked: Floats  # workers: how many golden answers would have told as much about that accuracy
    group: Ints  # workers: as declared, below UNGROUPED for twins that the fit found

    def belief(self, evidence: Floats, prior: Floats | None = None) -> Floats:
        """Label probabilities, for one task or many. A prior, unless it is NaN, replaces the class prior."""
        log_prior = self.log_prior
        floor: Floats | float = TINY  # thousands of answers must not round a label to impossible
        odds_against: Floats | float = 1.0
        if prior is not None:
            with np.errstate(divide="ignore"):
                own = np.log(prior)[..., None, :]
            log_prior = np.where(np.isnan(own), log_prior, own)
            floor, odds_against = TINY * (prior != 0), 1 / np.fmax(prior, 0.5) - 1
        pooled = self.shares @ _softmax(self.sharpness * evidence + log_prior, axis=-1)
        return _discount(pooled + floor, odds_against, KNEE / float(self.correlation))

    def absorb(
        self,
        evidence: Floats,
        worker: int,
        reply: int,
        inside: Bools | None = None,
        earlier: Iterable[tuple[int, int]] = (),
    ) -> Floats:
        """Add one answer to a task's evidence.

        `inside` is the set of a yes/no question. `earlier` holds the (worker, reply) pairs that the task
        already has for the same question; it matters only to a worker in a group.
        """
        labels, known = evidence.shape[-1], range(len(self.group))
        rates = self.rates[worker] if worker in known else np.full((2, labels + 2), self.newcomer)
        if inside is None:
            hit = rates[:, :labels]
            column = (1 - hit) * self.patterns[:, :, reply]
            column[:, reply] = hit[:, reply]
            if hit[CONFUSION].sum() > 1:  # better than chance: see `_Crowd.log_likelihood`
                column = np.minimum(column, hit[:, reply, None])
        else:
            right = np.where(inside, rates[:, -1:], rates[:, -2:-1])
            column = np.where(inside == reply, right, 1 - right)
        if worker in known and (group := self.group[worker]) != UNGROUPED:
            echoes = sum(said == reply and other in known and self.group[other] == group for other, said in earlier)
            column = column ** (TWIN_ECHO if group < UNGROUPED else GROUP_ECHO) ** echoes
        update: Floats = np.log(column)
        return evidence + update

    def admit(self, quality: Floats, group: Ints) -> Self:
        """Append the workers who joined since the fit, with their declared quality (or NaN) and group."""
        accuracy = _bounded(np.where(np.isnan(quality), self.newcomer, quality))
        return replace(
            self,
            rates=np.concatenate([self.rates, accuracy[:, None, None] * np.ones(self.rates.shape[1:])]),
            accuracy=np.concatenate([self.accuracy, accuracy]),
            checked=np.concatenate([self.checked, np.zeros_like(accuracy)]),
            group=np.concatenate([self.group, group]),
        )

    def channels(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For routing: hit rates (W x J), the pattern of errors, P(yes | inside) and P(yes | outside)."""
        rates = self.shares @ self.rates
        return rates[:, :-2], self.patterns[CONFUSION], rates[:, -1], 1 - rates[:, -2]


def fit(
    answers: Answers,
    shape: tuple[int, int, int],
    *,
    sets: Bools | None = None,
    known: Ints | None = None,
    audited: Floats | Bools | None = None,
    prior: Floats | None = None,
    quality: Floats | None = None,
    group: Ints | None = None,
) -> tuple[Model, Floats]:
    """Return the model, and each task's evidence. `shape` counts the tasks, workers and labels.

    `sets` has a mask of labels for each yes/no question. For each task, `known` is a label or UNKNOWN,
    `audited` is true (or a sampling weight) if that label comes from a random audit, and `prior` is a row of
    probabilities or of NaN. For each worker, `quality` is an accuracy or NaN, and `group` a number or UNGROUPED.
    """
    tasks, workers, labels = shape
    sets = np.zeros((0, labels), bool) if sets is None else sets
    known = np.full(tasks, UNKNOWN) if known is None else known
    quality = np.full(workers, np.nan) if quality is None else quality
    declared = np.full(workers, UNGROUPED) if group is None else group
    # One order for the sums, so that even the rounding does not depend on the order of the rows.
    order = np.lexsort((answers.question * labels + answers.reply, answers.task * workers + answers.worker))
    answers = answers.take(order)
    group = _join_twins(answers, declared, labels)

    # A group is one voice, and only a second voice or a known label can check an answer.
    voice, twin_voice = (1 / _peers(answers, ids, answers.task) for ids in (declared, group))
    checked = (_total(answers.task, voice, tasks) > 1.5) | (known != UNKNOWN)
    crowd = _Crowd(answers, sets, voice, checked, known, prior, quality)
    coin, confusion, correlation = _fit_views(crowd, twin_voice)
    views = coin, confusion

    repeats = _peers(answers, group, (answers.task * (len(sets) + 1) + answers.question + 1) * labels + answers.reply)
    echo = np.where(group < UNGROUPED, TWIN_ECHO, GROUP_ECHO)[answers.worker]
    weight = (1 - echo**repeats) / (1 - echo) / repeats  # the mean of 1, echo, echo², ...
    evidence = np.stack([crowd.evidence(view, weight).T for view in views], axis=1).round(9)  # a tie stays a tie
    share = COIN_SHARE * np.clip(min((SUSPECT - correlation) / FADE, MISFIT - _misfit(views, evidence[checked])), 0, 1)
    accuracy = confusion.accuracy(slice(None), confusion.right, confusion.seen)
    model = Model(
        rates=np.stack([view.rates(slice(None)).T for view in views], axis=1),
        patterns=np.stack([view.pattern for view in views]),
        log_prior=np.stack([view.log_prior for view in views]).round(9),
        shares=np.array([share, 1 - share]),
        sharpness=np.array(1.0),
        correlation=np.array(correlation),
        newcomer=np.array(confusion.newcomer),
        accuracy=accuracy,
        checked=crowd.information(confusion, accuracy),
        group=group,
    )
    if audited is not None and (rows := (audited > 0) & (known != UNKNOWN) & evidence.any(axis=(1, 2))).any():
        model = _calibrate(model, evidence[rows], None if prior is None else prior[rows], known[rows], audited[rows])
    return model, evidence


class _View(NamedTuple):
    """What an M step finds, and the posterior (J x tasks) that it started from."""

    kind: int
    posterior: Floats
    right: Floats  # (J + 2) x workers: expected right answers
    seen: Floats  # (J + 2) x workers: expected answers
    expected: Floats  # workers: the prior accuracy
    weight: Floats  # workers: and its weight
    newcomer: float
    pattern: Floats
    log_prior: Floats

    def accuracy(self, workers: Ints | slice, right: Floats, seen: Floats) -> Floats:
        weight = self.weight[workers]
        return _bounded((right.sum(0) + weight * self.expected[workers]) / (seen.sum(0) + weight))

    def rates(self, workers: Ints | slice, own_right: Floats | float = 0, own_seen: Floats | float = 0) -> Floats:
        """Shrink each rate to the worker's accuracy, and that to its prior, leaving out any `own` credit."""
        right, seen = self.right[:, workers] - own_right, self.seen[:, workers] - own_seen
        accuracy = self.accuracy(workers, right, seen)
        rates = _bounded((right + WORKER_WEIGHT * accuracy) / (seen + WORKER_WEIGHT))
        if self.kind == COIN:
            rates[:-2] = accuracy
        return rates


@dataclass(frozen=True)
class _Crowd:
    """The data of one fit, and the steps of EM over it."""

    answers: Answers
    sets: Bools
    voice: Floats  # answers: each one's weight
    checked: Bools  # tasks: those that EM learns from
    known: Ints
    prior: Floats | None
    quality: Floats

    def expectation_maximisation(self, kind: int, log_prior: Floats | None = None) -> _View:
        """Fit one view, holding the class prior fixed if it is given."""
        view = self.m_step(kind, np.zeros((self.sets.shape[1], len(self.known))), log_prior)  # from the priors alone
        for _ in range(ROUNDS[kind]):
            view = self.m_step(kind, self.e_step(view), log_prior)
        return view

    def e_step(self, view: _View) -> Floats:
        """The posterior of each checked task, and zeros for the others."""
        scores, rates = np.zeros_like(view.posterior), view.rates(slice(None))
        for rows, part in self.batches():
            _add(
                scores,
                part.task,
                self.voice[rows] * self.log_likelihood(part, rates.take(part.worker, 1), view.pattern),
            )
        with np.errstate(divide="ignore"):
            own = np.nan if self.prior is None else np.log(self.prior.T)
        posterior = _softmax(scores + np.where(np.isnan(own), view.log_prior[:, None], own), axis=0)
        fixed = np.flatnonzero(self.known != UNKNOWN)
        posterior[:, fixed] = np.arange(len(posterior))[:, None] == self.known[fixed]
        return posterior * self.checked

    def m_step(self, kind: int, posterior: Floats, log_prior: Floats | None) -> _View:
        """Count what each worker is expected to have got right, and where the crowd's errors went."""
        labels = len(posterior)
        right, seen = np.zeros((2, labels + 2, len(self.quality)))
        errors = np.full((labels, labels), float(PATTERN_WEIGHT))
        for _, part in self.batches():
            own_right, own_seen = self.credit(part, posterior)
            _add(right, part.worker, own_right)
            _add(seen, part.worker, own_seen)
            _add(errors, part.reply, own_seen[:labels])
        np.fill_diagonal(errors, 0)
        # A newcomer is like the typical worker, not the typical answer: routing favours the best.
        undeclared = np.isnan(self.quality)
        cap = undeclared * WORKER_WEIGHT / (seen.sum(0) + WORKER_WEIGHT)
        newcomer = (right.sum(0) @ cap + CROWD_WEIGHT * FIRST_ACCURACY) / (seen.sum(0) @ cap + CROWD_WEIGHT)
        expected = np.where(undeclared, newcomer, self.quality)
        weight = np.where(undeclared, WORKER_WEIGHT, DECLARED_WEIGHT)
        pattern = errors / (errors.sum(1, keepdims=True) + TINY)
        log_prior = _normalised(np.log(posterior.sum(1) + CLASS_WEIGHT) if log_prior is None else log_prior)
        return _View(kind, posterior, right, seen, expected, weight, newcomer, pattern, log_prior)

    def evidence(self, view: _View, weight: Floats) -> Floats:
        """Score each answer by its author's record on the other tasks, so that it cannot vouch for itself."""
        scores = np.zeros_like(view.posterior)
        for rows, part in self.batches():
            rates = view.rates(part.worker, *self.credit(part, view.posterior))
            _add(scores, part.task, weight[rows] * self.log_likelihood(part, rates, view.pattern))
        return scores

    def information(self, view: _View, accuracy: Floats) -> Floats:
        """Count a checked answer as 1 if its task's label is sure, and as 0 if the check told us nothing."""
        counts = np.zeros((1, len(accuracy)))
        for _, part in self.batches():
            right, seen = (credit.sum(0) for credit in self.credit(part, view.posterior))
            _add(counts, part.worker, seen * (1 - right * (1 - right) / (accuracy * (1 - accuracy))[part.worker]))
        return np.maximum(counts.ravel(), 0)

    def credit(self, part: Answers, posterior: Floats) -> tuple[Floats, Floats]:
        """What each answer adds to its author's right and seen counts: two arrays, (J + 2) x answers."""
        right, seen = np.zeros((2, len(posterior) + 2, len(part.task)))
        seen[:-2] = posterior.take(part.task, 1)
        right[:-2] = seen[:-2] * (np.arange(len(posterior))[:, None] == part.reply)
        if len(asked := np.flatnonzero(part.question != NAMED)):
            inside, mass, yes = self.sets[part.question[asked]].T, seen[:-2, asked], part.reply[asked]
            seen[:-2, asked] = right[:-2, asked] = 0
            seen[-2:, asked] = (mass * ~inside).sum(0), (mass * inside).sum(0)
            right[-2:, asked] = seen[-2:, asked] * [1 - yes, yes]
        return right, seen

    def log_likelihood(self, part: Answers, rates: Floats, pattern: Floats) -> Floats:
        """log P(reply | label), J x answers: the batched form of `Model.absorb`."""
        hit, said = rates[:-2], (part.reply, np.arange(len(part.reply)))
        columns = (1 - hit) * pattern.take(part.reply, 1)
        columns[said] = hit[said]
        # From a worker who beats chance, naming a label never favours another label over it.
        np.minimum(columns, np.where(hit.sum(0) > 1, hit[said], 1), out=columns)
        if len(asked := np.flatnonzero(part.question != NAMED)):
            inside = self.sets[part.question[asked]].T
            right = np.where(inside, rates[-1, asked], rates[-2, asked])
            columns[:, asked] = np.where(inside == part.reply[asked], right, 1 - right)
        return np.log(columns, out=columns)

    def batches(self) -> Iterator[tuple[slice, Answers]]:
        """Runs of answers, short enough that their label x answer arrays stay small."""
        size = max(2**15 // self.sets.shape[1], 512)
        for start in range(0, len(self.voice), size):
            rows = slice(start, start + size)
            yield rows, self.answers.take(rows)


def _fit_views(crowd: _Crowd, twin_voice: Floats) -> tuple[_View, _View, float]:
    """The coin view, the confusion view, and the correlation of errors that the first leaves unexplained."""
    loners = twin_voice == 1
    coin = crowd.expectation_maximisation(COIN)
    correlation = _correlation(crowd, loners, coin)
    if correlation > SUSPECT and (twin_voice != crowd.voice).any():
        # Twins may just be experts. But if the others unite against them, they have outvoted the truth.
        crowd = replace(crowd, voice=twin_voice)
        coin = crowd.expectation_maximisation(COIN)
        correlation = _correlation(crowd, loners, coin)
    # With free hit rates, a free class prior drifts to one label on adaptively bought answers. Yet a uniform
    # one is timid on a skewed project, so borrow the coin view's when the crowd looks independent.
    borrowed = max(2 - correlation / LEAST_CORRELATION, 0) * coin.log_prior
    return coin, crowd.expectation_maximisation(CONFUSION, borrowed), correlation


def _misfit(views: tuple[_View, _View], evidence: Floats) -> float:
    """How much better the confusion view explains a task's answers than the coin view, in nats."""
    fits = np.logaddexp.reduce(evidence + [view.log_prior for view in views], axis=2).sum(0)
    return float(fits[CONFUSION] - fits[COIN]) / (len(evidence) + 1)


def _correlation(crowd: _Crowd, rows: Bools, coin: _View) -> float:
    """How much more often two workers make the same error on a task than their accuracies explain."""
    named = crowd.answers.question == NAMED
    covariance, variance = np.add(
        _named_errors(crowd.answers.take(rows & named), coin),
        _yes_no_errors(crowd.answers.take(rows & ~named), crowd.sets, coin),
    )
    estimate = (covariance + CORRELATION_WEIGHT * FIRST_CORRELATION) / (variance + CORRELATION_WEIGHT)
    return max(float(estimate), LEAST_CORRELATION)


def _named_errors(answers: Answers, coin: _View) -> Floats:
    """Sum (gave this wrong label - its chance) x (the same for another answer), and the most that it could be.

    Centred thus, the sum stays near zero for independent workers even when disagreement buys more answers.
    Each task is divided by its answer count, or the few with many answers would decide it.
    """
    (labels, tasks), task = coin.posterior.shape, answers.task
    miss = 1 - coin.accuracy(slice(None), coin.right, coin.seen)[answers.worker]
    votes, misses = (
        _total(answers.reply * tasks + task, x, labels * tasks).reshape(labels, tasks) for x in (None, miss)
    )
    count, all_misses = np.maximum(votes.sum(0), 1), misses.sum(0)
    # The product, multiplied out, so that no loop visits the pairs.
    both = (votes * (votes - 1) * (1 - coin.posterior)).sum(0)
    one = (coin.posterior * (coin.pattern @ (votes * all_misses - misses))).sum(0)
    chance = (coin.pattern**2).sum(1) @ coin.posterior * (all_misses**2 - _total(task, miss**2, tasks))
    variance = _total(task, miss * (1 - miss), tasks) * (count - 1)
    return np.array([(both - 2 * one + chance) @ (1 / count), variance @ (1 / count)])


def _yes_no_errors(answers: Answers, sets: Bools, coin: _View) -> Floats:
    """The same two sums for yes/no answers, which have only one way to be wrong."""
    sums, rates = np.zeros(2), coin.rates(slice(None))[-2:]
    tasks, task, count = np.unique(answers.task, return_inverse=True, return_counts=True)
    for inside, posterior in zip(sets.T.astype(int), coin.posterior[:, tasks], strict=True):
        rate = rates[inside[answers.question], answers.worker]
        residual = (inside[answers.question] == answers.reply) - rate
        total, squares, variance = (_total(task, x, len(tasks)) for x in (residual, residual**2, rate * (1 - rate)))
        sums += np.array([total**2 - squares, variance * (count - 1)]) @ (posterior / count)
    return sums


def _discount(belief: Floats, odds_against: Floats | float, knee: float) -> Floats:
    """Flatten the leader's log-odds x to knee·log(1 + x / knee), counting from even odds or from a stronger prior.

    This always rises with x: agreement helps, but ever less, since it may be a shared error.
    """
    rest = np.add.reduce(belief, -1, keepdims=True, where=belief <= 0.5, initial=TINY)  # 1 - leader would round to 0
    x = np.log(np.maximum(belief * odds_against / rest, 1))  # zero but for a leader
    belief = belief * np.exp(knee * np.log1p(x / knee) - x)
    return belief / np.add.reduce(belief, -1, keepdims=True)


def _join_twins(answers: Answers, declared: Ints, labels: int) -> Ints:
    """Group the workers who all but never disagree. It looks at the 32 busiest, on at most 5,000 tasks."""
    answers = answers.take(answers.question == NAMED)
    busiest = np.argsort(-np.bincount(answers.worker, minlength=len(declared)), kind="stable")[:32]
    column = np.full(len(declared), -1)
    column[busiest] = np.arange(len(busiest))
    answers = answers.take(column[answers.worker] >= 0)
    overlap = np.flatnonzero(np.bincount(answers.task) > 1)
    sample = overlap[:: 1 + len(overlap) // 5000]
    answers = answers.take(np.isin(answers.task, sample))
    said = np.full((len(busiest), len(sample)), -1, np.int32)
    said[column[answers.worker], np.searchsorted(sample, answers.task)] = answers.reply
    chance = 1 - ((np.bincount(answers.reply, minlength=labels) / max(len(answers.reply), 1)) ** 2).sum()
    shared = (said >= 0)[:, None] & (said >= 0)
    # Two imagined disagreements keep a short run of luck from making twins.
    twins = (shared & (said[:, None] != said)).sum(2) + 2 <= TWINS * chance * shared.sum(2)
    group = declared.copy()
    for pair in busiest[np.argwhere(np.triu(twins, 1))]:
        ids = group[pair] = np.where(group[pair] == UNGROUPED, UNGROUPED - 1 - pair, group[pair])
        group[group == ids.min()] = ids.max()
    return group


def _calibrate(model: Model, evidence: Floats, prior: Floats | None, truth: Ints, weight: Floats | Bools) -> Model:
    """Tune the sharpness, the discount, the views' shares and each label's bias to the audited tasks' log loss."""
    weight, tasks, labels = weight / weight.mean(), np.arange(len(truth)), evidence.shape[-1]

    def tuned(x: Floats) -> Model:
        return replace(
            model,
            sharpness=np.exp(x[0]),
            correlation=model.correlation * np.exp(x[1]),
            shares=_softmax(
                np.log(model.shares + 0.05) + x[2] * np.array([1, -1]), axis=0
            ),  # a dropped view may return
            log_prior=_normalised(model.log_prior + x[3:]),
        )

    def loss(x: Floats) -> float:
        likelihood = tuned(x).belief(evidence, prior)[tasks, truth] + 1e-6  # one wrong ruling must not decide it
        return float(AUDIT_RIDGE * x @ x / 2 - weight @ np.log(likelihood))

    # Line searches along each scalar, and along the surplus of each label, which is nearly the biases' gradient.
    x, axes = np.zeros(3 + labels), np.eye(3, 3 + labels)
    for reach in (1, 1, 0.5, 0.5, 0.25, 0.25):
        surplus = np.bincount(truth, weight, labels) - weight @ tuned(x).belief(evidence, prior) - AUDIT_RIDGE * x[3:]
        for direction in (*axes, np.r_[0, 0, 0, surplus / (np.abs(surplus).max() + TINY)]):
            x = min((x + reach * step * direction for step in (0, 0.25, -0.25, 1, -1)), key=loss)
    return tuned(x)


def _peers(answers: Answers, group: Ints, key: Ints) -> Floats:
    """For each answer, how many answers with its key come from its author's group, itself included."""
    counts, rows = np.ones(len(key)), np.flatnonzero((group != UNGROUPED)[answers.worker])
    ids, index = np.unique(group, return_inverse=True)
    _, cell, sizes = np.unique(
        key[rows] * len(ids) + index[answers.worker[rows]], return_inverse=True, return_counts=True
    )
    counts[rows] = sizes[cell]
    return counts


def _total(index: Ints, values: Floats | None, size: int) -> Floats:
    return np.bincount(index, values, size).astype(float, copy=False)


def _add(table: Floats, columns: Ints, values: Floats) -> None:
    """`table[:, columns] += values`, with repeated columns adding up. NumPy is fast at this only in one dimension."""
    cells = np.arange(len(table))[:, None] * table.shape[1] + columns
    np.add.at(table.reshape(-1), cells.ravel(), values.ravel())


def _bounded(rate: Floats) -> Floats:
    return np.minimum(np.maximum(rate, 1 - BEST_RATE), BEST_RATE)


def _normalised(log_odds: Floats) -> Floats:
    return log_odds - np.logaddexp.reduce(log_odds, axis=-1, keepdims=True)


def _softmax(scores: Floats, axis: int) -> Floats:
    odds = np.exp(scores - np.maximum.reduce(scores, axis, keepdims=True))
    return odds / np.add.reduce(odds, axis, keepdims=True)
