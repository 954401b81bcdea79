"""Confusion matrices by EM (Dawid and Skene, 1979)."""

import io
from dataclasses import asdict, dataclass, field

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints, softmax
from crowdroute.core.channels import Channels, even_errors
from crowdroute.core.model import ASSUMED_QUALITY, Declarations, Reply

STRENGTH = 6


@dataclass(frozen=True)
class Answers:
    task: Ints
    worker: Ints
    value: Ints
    asked: Ints  # a row of `sets`, or -1 for a named label
    sets: Flags
    truth: Ints  # for each task; -1 where unknown
    audited: Flags
    priors: dict[int, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    hits: Floats
    seen: Floats

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **asdict(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Fit":
        return cls(**np.load(io.BytesIO(stored)))


class LearnedModel:
    def __init__(self, declared: Declarations, fit: Fit | None) -> None:
        hits, seen = np.zeros((2, *declared.sets.shape))
        if fit:
            hits[: len(fit.hits)], seen[: len(fit.seen)] = fit.hits, fit.seen
        self.checked = seen.sum(axis=1)
        assumed = np.nan_to_num(declared.quality, nan=ASSUMED_QUALITY)
        self.accuracy = (hits.sum(axis=1) + STRENGTH * assumed) / (self.checked + STRENGTH)
        self._rates = (hits + STRENGTH * self.accuracy[:, None]) / (seen + STRENGTH)
        yes = np.where(declared.sets, self.accuracy[:, None], 1 - self.accuracy[:, None])
        rates = np.where(declared.yes_no[:, None], yes, self._rates)
        self.channels = Channels(rates, declared.yes_no, even_errors(declared.labels))

    def blank(self) -> Floats:
        return np.zeros(self._rates.shape[1])

    def columns(self, workers: Ints, agrees: Flags, named: Flags) -> Floats:
        rates = np.where(named[:, None], self._rates[workers], self.accuracy[workers, None])
        return np.log(np.where(agrees, rates, (1 - rates) / np.where(named, rates.shape[1] - 1, 1)[:, None]))

    def absorb(self, evidence: Floats, reply: Reply) -> Floats:
        agrees = np.arange(len(evidence)) == reply.value if reply.asked is None else reply.asked == reply.value
        column: Floats = self.columns(np.array([reply.worker]), agrees[None], np.array([reply.asked is None]))[0]
        return evidence + column

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        return softmax(evidence if prior is None else evidence + np.log(prior))


def fit(answers: Answers, declared: Declarations) -> tuple[Fit, Floats]:
    labels, named = np.arange(declared.labels), answers.asked < 0
    agrees = labels == answers.value[:, None]
    agrees[~named] = answers.sets[answers.asked[~named]] == answers.value[~named, None]
    known = answers.truth >= 0
    checked = (np.bincount(answers.task, minlength=len(known)) > 1) | known
    fitted = Fit(*np.zeros((2, *declared.sets.shape)))
    for _ in range(20):
        evidence = np.zeros((len(known), len(labels)))
        np.add.at(evidence, answers.task, LearnedModel(declared, fitted).columns(answers.worker, agrees, named))
        beliefs = softmax(evidence)
        beliefs[known] = labels == answers.truth[known, None]
        weights = (beliefs * checked[:, None])[answers.task]
        fitted = Fit(*np.zeros((2, *declared.sets.shape)))
        np.add.at(fitted.hits, answers.worker, weights * agrees)
        np.add.at(fitted.seen, answers.worker, weights)
    return fitted, evidence
