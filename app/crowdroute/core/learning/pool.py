"""From a task's evidence to its belief: pool the two views, then discount for the errors that workers may share.

Evidence has a column for each label, and four rows, all zero before the first answer.
"""

import math
from dataclasses import dataclass

import numpy as np

from crowdroute.core.arrays import Floats, softmax

COIN, CONFUSION = 0, 1  # log P(answers | label) in each view
PROOF = 2  # the most that one answer for the label is worth by itself: see `views.proof`
VOICES = 3  # how many workers or groups have answered for it
ROWS = 4

VOICE = 3.6  # the most log-odds that an unproven voice can give. Twins reach 0.973: past 0.95, and short of 0.99
TINY = 1e-300


@dataclass(frozen=True)
class Pool:
    """The belief is a weighted mean of the views' posteriors, in which the leader's log-odds x are then lowered.

    Up to `sure`, which is the task's own prior and the proof of its best answer, x stands: one answer has no other to
    share an error with. The excess e becomes knee · log(1 + e / knee), so that agreement always helps, but
    ever less. Nor can it take the answers' part of x beyond VOICE for each voice.
    """

    log_prior: Floats  # view × label
    shares: Floats  # of the views
    knee: float
    sharpness: float = 1.0  # multiplies the log-likelihoods

    def beliefs(self, evidence: Floats, prior: Floats | None) -> Floats:
        """For many tasks. A row of `prior` replaces the class prior, unless it is NaN."""
        tasks, log_prior = np.arange(len(evidence)), self.log_prior
        if prior is not None:
            prior = np.broadcast_to(prior, evidence[:, COIN].shape)
            log_prior = np.where(np.isnan(prior[:, None]), log_prior, np.log(np.maximum(prior[:, None], TINY)))
        beliefs = self.shares @ softmax(self.sharpness * evidence[:, :PROOF] + log_prior) + TINY
        leader = beliefs.argmax(axis=1)
        top = beliefs[tasks, leader]
        beliefs[tasks, leader] = 0
        rest = beliefs.sum(axis=1) + TINY  # 1 − top would round to 0
        sure = evidence[tasks, PROOF, leader]
        most = np.maximum(VOICE * np.maximum(evidence[tasks, VOICES, leader], 1) - sure, 0)
        if prior is not None:
            given = np.fmax(prior[tasks, leader], 0.5)
            sure = sure + np.log(given / (1 - given + TINY))
        excess = np.maximum(np.log(top / rest) - sure, 0)
        top *= np.exp(np.minimum(self.knee * np.log1p(excess / self.knee), most) - excess)
        beliefs[tasks, leader] = top
        beliefs /= (top + rest)[:, None]
        return beliefs

    def discounted(self, log_odds: Floats, sure: Floats) -> Floats:
        excess = np.maximum(log_odds - sure, 0)
        lowered: Floats = log_odds - excess + self.knee * np.log1p(excess / self.knee)
        return lowered

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        """The same for one task. Requests wait for this, and Python's floats are far quicker than arrays of one."""
        if prior is not None and math.isnan(prior.item(0)):
            prior = None
        scores = evidence[:PROOF] * self.sharpness
        scores += self.log_prior if prior is None else np.log(np.maximum(prior, TINY))
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        belief: Floats = self.shares.dot(np.exp(scores)) + TINY
        leader = belief.argmax().item()
        top, belief[leader] = belief.item(leader), 0
        rest = sum(belief.tolist()) + TINY
        sure = evidence.item(PROOF, leader)
        most = max(VOICE * max(evidence.item(VOICES, leader), 1) - sure, 0)
        if prior is not None:
            given = max(prior.item(leader), 0.5)
            sure += math.log(given / (1 - given + TINY))
        excess = max(math.log(top / rest) - sure, 0)
        top *= math.exp(min(self.knee * math.log1p(excess / self.knee), most) - excess)
        belief[leader] = top
        return belief / (top + rest)


def normalised(log_odds: Floats) -> Floats:
    log_probabilities: Floats = log_odds - np.logaddexp.reduce(log_odds, axis=-1, keepdims=True)
    return log_probabilities
