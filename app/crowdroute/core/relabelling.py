"""Labels that come and go. An answer says nothing of a label that its author was not offered."""

import numpy as np

from crowdroute.core.arrays import Flags, Floats

OUT_OF_PLAY = 100.0  # log-odds below every label that is in play


def sparing(before: Floats, after: Floats, offered: Flags, log_prior: Floats | float = 0) -> Floats:
    """The log-likelihoods `after` an answer, with each label that was not offered as probable as it was `before`."""
    old, new = (
        np.logaddexp.reduce((each + log_prior)[..., offered], axis=-1, keepdims=True) for each in (before, after)
    )
    return np.where(offered, after, before + new - old)


def excluding(log_likelihoods: Floats, in_play: Flags) -> Floats:
    return np.where(in_play, log_likelihoods, log_likelihoods[..., in_play].min(axis=-1, keepdims=True) - OUT_OF_PLAY)


def within(chances: Floats, in_play: Flags) -> Floats:
    chances = np.where(in_play, chances, np.exp(-OUT_OF_PLAY))
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def widened(chances: Floats, labels: int) -> Floats:
    """Each label that has been added since gets an even share."""
    known = chances.shape[-1]
    added = np.full((*chances.shape[:-1], labels - known), 1 / labels)
    return np.concatenate([chances * (known / labels), added], axis=-1)
