"""Training on a project's tasks, and the guide that is left to assess those that come later."""

import io
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from crowdroute.core.active import classifier, ordering
from crowdroute.core.active.classifier import Calibration
from crowdroute.core.active.criteria import CRITERIA, Pool
from crowdroute.core.active.encoding import Encoder
from crowdroute.core.arrays import Flags, Floats, Ints

MOST_TRAINED = 5_000  # answered tasks. More would slow each refit, and add little to a linear model
ANCHORS = 500
MARKS = 1_000  # of the pool's scores are kept, to place a later task among them
CLUSTERS = 8
NEED_MEMBERS = ("vote_entropy", "kl_to_consensus", "version_space")
CELLS = 2**18  # labels × tasks that are worked out at once, which keeps the arrays in the cache


class Aims(NamedTuple):
    criterion: str | None
    density: float  # its power
    epsilon: float


class Lessons(NamedTuple):
    """What is known of some tasks of the pool, from their answers or an expert alone."""

    tasks: Ints
    likelihoods: Floats  # task × label, each row summing to 1
    folds: Ints
    offered: Flags  # task × label


class Assessment(NamedTuple):
    """One entry a task."""

    predictions: Floats | None  # task × label. None until there is something to learn from
    ranks: Ints
    at_random: Flags
    clusters: Ints


@dataclass(frozen=True)
class Guide:
    encoder: Encoder
    aims: Aims
    model: Floats  # all zeros while it has met fewer than two labels
    calibration: Calibration
    members: Floats
    anchors: Floats
    freedom: Floats
    reach: float
    centres: Floats
    marks: Floats  # scores, in falling order
    ranked: int  # the tasks that those are spread over

    def assess(self, inputs: Floats, rng: Generator) -> Assessment:
        """Tasks that have come since the training."""
        share = np.interp(-self.worth(inputs, rng), -self.marks, np.linspace(0, 1, len(self.marks)), left=-1)
        at_random = (rng.random(len(inputs)) < self.aims.epsilon) | (not self.model.any())
        ranks = np.where(share < 0, -1, np.where(at_random, rng.random(len(inputs)), share) * self.ranked)
        return Assessment(self.predict(inputs), ranks.astype(np.int64), at_random, self.clusters(inputs))

    def predict(self, inputs: Floats) -> Floats | None:
        return self.calibration.apply(classifier.scores_of(self.model, inputs)).T if self.model.any() else None

    def worth(self, inputs: Floats, rng: Generator) -> Floats:
        if not (self.aims.criterion and self.model.any() and len(inputs)):
            return rng.random(len(inputs))
        criterion, is_whole = CRITERIA[self.aims.criterion], self.aims.criterion == "expected_error"
        size = len(inputs) if is_whole else max(CELLS // (self.model.shape[1] * max(len(self.members), 1)), 1)
        chunks = (inputs[start : start + size] for start in range(0, len(inputs), size))
        pools = (Pool(each, self.model, self.calibration, self.members, self.anchors, self.freedom) for each in chunks)
        worth = np.concatenate([criterion(pool) for pool in pools])
        return (
            worth * ordering.density(inputs, self.anchors, self.reach) ** self.aims.density
            if self.aims.density
            else worth
        )

    def clusters(self, inputs: Floats) -> Ints:
        return np.asarray(((self.centres**2).sum(axis=1) - 2 * inputs @ self.centres.T).argmin(axis=1))

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if not isinstance(value, tuple)}
        for part in (self.encoder, self.calibration, self.aims._replace(criterion=self.aims.criterion or "")):
            arrays |= part._asdict()
        arrays |= {
            "projection": self.encoder.projection.astype(np.float32),
            "words": "\n".join(self.encoder.words).encode(),
        }
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Guide":
        saved = {name: value if value.ndim else value.item() for name, value in np.load(io.BytesIO(stored)).items()}
        saved |= {"words": saved["words"].decode().split(), "criterion": saved["criterion"] or None}
        parts: dict[str, Any] = {"encoder": Encoder, "calibration": Calibration, "aims": Aims}
        made = {name: kind(*map(saved.pop, kind._fields)) for name, kind in parts.items()}
        return cls(**made, **saved)


def train(
    encoder: Encoder, inputs: Floats, lessons: Lessons, waiting: Flags, aims: Aims, rng: Generator
) -> tuple[Guide, Assessment]:
    """Of the pool's `inputs`, those `waiting` are ranked. A task's own answers never reach its prediction."""
    kept = np.sort(rng.permutation(len(lessons.tasks))[:MOST_TRAINED])
    lessons = Lessons._make(column[kept] for column in lessons)
    known = inputs[lessons.tasks].astype(float)
    anchors = inputs[np.random.default_rng(0).permutation(len(inputs))[:ANCHORS]].astype(float)
    model, penalty, calibration, held_out = _fit(encoder, known, lessons)
    calibration = calibration._replace(floor=(~lessons.offered).sum(axis=0) / max(lessons.offered.size, 1))
    members = _members(aims.criterion, known, lessons.likelihoods, penalty, rng) if model.any() else np.zeros(0)
    freedom = np.linalg.inv(np.eye(inputs.shape[1]) / penalty + known.T @ known / 8)
    reach, centres = ordering.reach_of(anchors), _centres(encoder, anchors)
    guide = Guide(encoder, aims, model, calibration, members, anchors, freedom, reach, centres, np.zeros(1), 0)

    predictions = guide.predict(inputs)
    if predictions is not None:
        predictions[lessons.tasks] = calibration.apply(held_out).T
    ranks, at_random = np.zeros(len(inputs), dtype=np.int64), np.zeros(len(inputs), dtype=bool)
    if aims.criterion and len(candidates := np.flatnonzero(waiting)):
        worth = guide.worth(inputs[candidates], rng)
        order, explored = ordering.explore(ordering.varied(worth, inputs[candidates], reach), aims.epsilon, rng)
        ranks[candidates[order]], at_random[candidates[order]] = np.arange(len(order)), explored | (not model.any())
        guide = replace(guide, marks=np.quantile(worth, np.linspace(1, 0, MARKS)), ranked=len(order))
    return guide, Assessment(predictions, ranks, at_random, guide.clusters(inputs))


def _fit(encoder: Encoder, known: Floats, lessons: Lessons) -> tuple[Floats, float, Calibration, Floats]:
    """The model, its penalty and calibration, and its out-of-fold scores."""
    targets, usual = lessons.likelihoods, classifier.PENALTIES[1]
    labels, totals = targets.shape[1], targets.sum(axis=0) + 1
    if encoder.source == "uploaded":
        calibration, _ = classifier.calibrate(known.T, targets, np.zeros(labels))
        return np.eye(labels + 1, labels), usual, calibration._replace(doubt=classifier.LEAST_DOUBT), known.T
    if len(np.unique(targets.argmax(axis=1))) < 2:
        return np.zeros((known.shape[1] + 1, labels)), usual, Calibration(np.zeros(labels), 1, 0), np.zeros(0)
    trials = []
    for penalty in classifier.PENALTIES:
        scores = classifier.out_of_fold(known, targets, lessons.folds, penalty)
        calibration, merit = classifier.calibrate(scores, targets, np.log(totals / totals.sum()))
        trials.append((merit, penalty, calibration, scores))
    _, penalty, calibration, scores = max(trials, key=lambda trial: trial[0])
    return classifier.fit(known, targets, penalty), penalty, calibration, scores


def _members(criterion: str | None, known: Floats, targets: Floats, penalty: float, rng: Generator) -> Floats:
    if criterion == "version_space":
        return classifier.version_space(known, targets, rng)
    if criterion in NEED_MEMBERS:
        return classifier.committee(known, targets, penalty, rng)
    return np.zeros(0)


def _centres(encoder: Encoder, anchors: Floats) -> Floats:
    """They stand for topics. Uploaded predictions have none: those would be the labels."""
    distinct = np.unique(anchors, axis=0)
    if encoder.source == "uploaded" or len(distinct) <= CLUSTERS:
        return distinct[:1] if encoder.source == "uploaded" else distinct
    from sklearn.cluster import KMeans

    return np.asarray(KMeans(CLUSTERS, n_init=3, random_state=0).fit(anchors).cluster_centers_)
