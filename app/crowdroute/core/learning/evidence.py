"""What the fitted views make of each task's answers. Each answer is left out of its author's records."""

import numpy as np

from crowdroute.core.arrays import Floats, Ints, logit
from crowdroute.core.dataset import UNKNOWN, Answers, Dataset
from crowdroute.core.learning import groups, unanimity
from crowdroute.core.learning.batches import Batch
from crowdroute.core.learning.em import Estimate
from crowdroute.core.learning.pool import COIN, CONFUSION, PROOF, ROWS, VOICES
from crowdroute.core.learning.views import UNPROVEN, Record, proof

DECIMALS = 9  # rounding to these keeps a tie a tie


def gather(
    data: Dataset, batches: list[Batch], coin: Estimate, confusion: Estimate, group: Ints, gold: Record, united: Floats
) -> Floats:
    """task × row × label: see `pool`."""
    evidence = np.zeros((data.tasks, ROWS, data.labels))
    gold, accuracy = gold.with_prior(data.declared.quality, UNPROVEN), confusion.view.overall.accuracy
    echo, voices = groups.echo(group, accuracy), unanimity.voices(united, accuracy, data.labels)
    is_measured = not np.isnan(united).all()
    for batch, by_coin, by_confusion in zip(batches, coin.posteriors, confusion.posteriors, strict=True):
        rows, weights = np.zeros((ROWS, *by_coin.shape)), []
        for part in batch.parts:
            task, worker, *_ = part.answers
            repeats = _repeats(part.answers, group)
            weights.append((1 - echo[worker] ** repeats) / (1 - echo[worker]) / repeats)  # the mean of 1, echo, echo²…
            known = 1.0 * (batch.known[task] != UNKNOWN)
            proven = proof(gold.of(worker).without(known * part.credit(by_coin), known), accuracy[worker])
            if is_measured and part is batch.named:
                agreeing = np.flatnonzero((repeats > 1) & ~np.isnan(united[worker]))
                weights[-1][agreeing] = np.minimum(voices[worker] / repeats, 1)[agreeing]
                proven[agreeing] = np.maximum(proven, logit(united)[worker])[agreeing]
            for label in range(data.labels):
                backing = np.flatnonzero(part.agrees(label))
                np.maximum.at(rows[PROOF, label], task[backing], proven[backing])
                np.add.at(rows[VOICES, label], task[backing], 1 / repeats[backing])
        rows[COIN] = batch.scores(coin.view, weights, by_coin)
        rows[CONFUSION] = batch.scores(confusion.view, weights, by_confusion)
        evidence[batch.tasks] = rows.round(DECIMALS).transpose(2, 0, 1)
    return evidence


def misfit(batches: list[Batch], evidence: Floats, log_prior: Floats) -> float:
    """How much better the confusion view predicts a checked task's answers than the coin view, in nats."""
    fits, tasks = np.zeros(2), 1
    for batch in batches:
        scores = evidence[batch.tasks][batch.checked, :PROOF] + log_prior
        fits += np.logaddexp.reduce(scores, axis=2).sum(axis=0)
        tasks += len(scores)
    return float(fits[CONFUSION] - fits[COIN]) / tasks


def _repeats(answers: Answers, group: Ints) -> Floats:
    """For each answer, how many of its author's group gave that reply to that question about that task."""
    task, worker, reply, question = answers
    key = ((question + 1) * (reply.max() + 1) + reply) * (task.max() + 1) + task
    return groups.peers(group[worker], key)
