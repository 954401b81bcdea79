"""The fitted model as requests use it: one answer, and one task, at a time."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from crowdroute.core import relabelling
from crowdroute.core.arrays import Flags, Floats, Ints, expit, logit
from crowdroute.core.audit import wilson
from crowdroute.core.channels import Channels
from crowdroute.core.dataset import UNGROUPED, Declarations
from crowdroute.core.learning import groups, unanimity
from crowdroute.core.learning.parameters import Parameters
from crowdroute.core.learning.pool import PROOF, ROWS, VOICES
from crowdroute.core.learning.views import BEST_RATE, DECLARED_WEIGHT, INSIDE, OUTSIDE, UNPROVEN, WORKER_WEIGHT, proof
from crowdroute.core.model import Reply

BLIND_GAP = 0.3  # a blind spot is this much worse than a worker's other labels,
BLIND_Z = 3.5  # and this far beyond chance
SATURATION = 0.5  # of the discount's own slope. On real crowds, less buys too many answers, and more too few
PRIOR_WORTH = 4  # answers, in an interval. Fewer than the prior's weight, since an unusual worker lies far from it


class LearnedModel:
    """Without parameters, it goes by the declarations alone. Those may have changed since the fit."""

    def __init__(self, declared: Declarations, parameters: bytes | None) -> None:
        fitted = Parameters.from_bytes(parameters, declared) if parameters else Parameters.blank(declared)
        coin, confusion = fitted.views
        self.accuracy, self.checked = confusion.overall.accuracy, fitted.checked
        self.newcomer_accuracy, self.former_accuracy = confusion.newcomer, fitted.former
        self.known_from = self.checked + DECLARED_WEIGHT * ~np.isnan(declared.expected)  # in checked answers
        self._record = confusion.slots
        self._declared, self._pool, self._errors = declared, fitted.pool, confusion.pattern
        self.group = groups.join(declared.group, fitted.twins)
        self.echo = groups.echo(self.group, self.accuracy)
        self._united = fitted.united
        self._voices = unanimity.voices(self._united, self.accuracy, declared.labels)
        self.errs_apart = self._voices > unanimity.APART
        self._proof = proof(fitted.gold.with_prior(declared.quality, UNPROVEN), self.accuracy)
        self._beats_chance = coin.beats_chance | confusion.beats_chance
        self._rates = np.stack([coin.rates.T, confusion.rates.T], axis=1)  # worker × view × slot
        self._patterns = np.stack([coin.pattern.T, confusion.pattern.T], axis=1)  # reply × view × label
        self._blank = np.zeros((ROWS, declared.labels))
        self._pooled = self._pool.shares @ self._rates  # worker × slot
        self.channels = self._channels(self._pooled)

    def shifted(self, shifts: Floats, checked: Floats) -> "LearnedModel":
        """On one topic, where each worker's log-odds are so much higher, and known from so many answers."""

        def moved(rates: Floats) -> Floats:
            return expit(logit(rates).T + shifts).T

        twin = copy.copy(self)
        for name in ("discounted", "strengths"):
            vars(twin).pop(name, None)
        twin.accuracy, twin._rates, twin.known_from = moved(self.accuracy), moved(self._rates), checked
        twin._pooled = self._pool.shares @ twin._rates
        twin.channels = twin._channels(twin._pooled)
        return twin

    def hoped(self, optimism: float) -> Channels:
        """As if each worker were so many standard deviations better than their estimate."""
        accuracy = self.accuracy
        deviation = np.sqrt(accuracy * (1 - accuracy) / (self.known_from + WORKER_WEIGHT))
        return self._channels(np.minimum(self._pooled + optimism * deviation[:, None], BEST_RATE))

    @cached_property
    def discounted(self) -> Channels:
        return self._channels(expit(self._pool.discounted(logit(self._pooled), self._proof[:, None])))

    def weights(self, evidence: Floats, prior: Floats | None, belief: Floats, workers: Ints) -> Floats:
        """The doubt that survives much agreement is of a shared error, which only a proven worker would reveal."""
        leader = belief.argmax()
        sure = evidence[PROOF, leader] + (0 if prior is None else max(logit(prior[leader]), 0))
        slope = np.exp(-SATURATION * max(logit(belief[leader]) - sure, 0) / self._pool.knee)
        proven = self._proof[workers] / np.maximum(logit(self.accuracy[workers]), 1e-9)
        weights: Floats = proven + (1 - proven) * slope
        return weights

    @cached_property
    def strengths(self) -> Floats:
        rarest_error = self._patterns[self._patterns > 0].min()
        strengths: Floats = np.abs(logit(self._rates)).max(axis=(1, 2)) - ~self._declared.yes_no * np.log(rarest_error)
        return strengths

    def at_best(self, evidence: Floats, label: int, worker: int, answers: int) -> Floats:
        evidence = evidence.copy()
        evidence[:PROOF, label] += answers * self.strengths[worker]
        evidence[PROOF, label] = np.nanmax([evidence[PROOF, label], self._proof.max(), logit(self._united[worker])])
        evidence[VOICES, label] += answers
        return evidence

    def interval(self, worker: int) -> tuple[float, float]:
        """For the worker's accuracy. It cannot allow for errors that all share."""
        accuracy = float(self.accuracy[worker])
        low, high = wilson(accuracy, float(self.checked[worker]) + PRIOR_WORTH)
        return low if accuracy > 1 - BEST_RATE else 0.0, high if accuracy < BEST_RATE else 1.0

    @cached_property
    def blind_spots(self) -> Ints:
        """For each worker, the label that they miss clearly more than the rest, or −1."""
        right, seen = (each[:OUTSIDE] for each in self._record)
        all_right, all_seen = right.sum(axis=0), seen.sum(axis=0) + 1e-9
        rest, overall = all_seen - seen, all_right / all_seen
        gap = (all_right - right) / rest - right / (seen + 1e-9)
        score = gap / np.sqrt((overall * (1 - overall) + 1e-9) * (1 / (seen + 1e-9) + 1 / rest)) * (gap > BLIND_GAP)
        return np.where(score.max(axis=0) > BLIND_Z, score.argmax(axis=0), -1)

    def errs_with(self, worker: int) -> list[int]:
        """The other workers of their group, whether it was declared or found."""
        members = np.flatnonzero(self.group == self.group[worker]).tolist() if self.is_grouped(worker) else []
        return [other for other in members if other != worker]

    def group_accuracy(self, worker: int) -> float | None:
        return None if np.isnan(self._united[worker]) else float(self._united[worker])

    def is_grouped(self, worker: int) -> bool:
        return bool(self.group[worker] != UNGROUPED)

    def blank(self) -> Floats:
        return self._blank

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        before, evidence, worker = evidence, evidence.copy(), reply.worker
        backed = reply.value if reply.asked is None else reply.asked == reply.value
        evidence[PROOF, backed] = np.maximum(evidence[PROOF, backed], self._proof[worker])
        group = self.group[worker]
        alike = [other for other in earlier if UNGROUPED != group == self.group[other.worker] and reply.echoes(other)]
        if alike:
            evidence[:PROOF] += self._chorus([*alike, reply]) - self._chorus(alike)
            if reply.asked is None:
                evidence[PROOF, backed] = np.fmax(evidence[PROOF, backed], logit(self._united[worker]))
        else:
            evidence[:PROOF] += np.log(self._likelihood(reply))
            evidence[VOICES, backed] += 1
        if reply.offered is not None:
            evidence[:PROOF] = relabelling.sparing(
                before[:PROOF], evidence[:PROOF], reply.offered, self._pool.log_prior
            )
        return evidence

    def excluding(self, evidence: Floats, in_play: Flags) -> Floats:
        return np.vstack([relabelling.excluding(evidence[:PROOF], in_play), evidence[PROOF:]])

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        """For one task, or for many. Where there is no prior, or a row of NaN, a task takes the model's."""
        return self._pool.belief(evidence, prior) if evidence.ndim == 2 else self._pool.beliefs(evidence, prior)

    def _channels(self, rates: Floats) -> Channels:
        sets, yes_no = self._declared.sets, self._declared.yes_no
        yes = np.where(sets, rates[:, INSIDE, None], 1 - rates[:, OUTSIDE, None])
        return Channels(np.where(yes_no[:, None], yes, rates[:, :OUTSIDE]), yes_no, self._errors)

    def _likelihood(self, reply: Reply) -> Floats:
        """P(reply | label), view × label: what `batches` computes for many answers at once."""
        rates = self._rates[reply.worker]
        if reply.asked is not None:
            right = np.where(reply.asked, rates[:, INSIDE, None], rates[:, OUTSIDE, None])
            return np.asarray(np.where(reply.asked == reply.value, right, 1 - right))
        hit = rates[:, reply.value]
        likelihood: Floats = (1 - rates[:, :OUTSIDE]) * self._patterns[reply.value]
        if reply.offered is not None:  # their errors could go nowhere else
            likelihood /= self._patterns[reply.offered].sum(axis=0)
        if self._beats_chance[reply.worker]:
            np.minimum(likelihood, hit[:, None], out=likelihood)
        likelihood[:, reply.value] = hit
        return likelihood

    def _chorus(self, replies: list[Reply]) -> Floats:
        """One reply from several of a group. Their order cannot matter: the strongest counts in full, or all alike."""
        scores = np.log(np.stack([self._likelihood(reply) for reply in replies], axis=-1))
        against, voices = scores - scores.max(axis=1, keepdims=True), self._voices[[each.worker for each in replies]]
        if np.isnan(voices).any() or any(each.asked is not None for each in replies):
            return np.asarray(np.sort(against) @ self.echo[replies[0].worker] ** np.arange(len(replies)))
        return np.asarray(against @ np.minimum(voices / len(replies), 1))
