"""A task's content as a short vector, of about unit length and centred on the pool. The model is linear in it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

Source = Literal["features", "text", "uploaded"]

DIMENSIONS = 128  # that wider features, and texts, are reduced to
MOST_WORDS = 10_000
TEXT_LENGTH = 5_000  # characters that are read
CLIP = 3  # standard deviations, so that a feature which is nearly always zero cannot outweigh the rest
CHUNK = 10_000

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]|\w\w+")  # where no spaces are written, each sign is one


class Encoder(NamedTuple):
    """An input x becomes ((x − centre) / spread, clipped) · projection − offset."""

    source: Source
    words: Sequence[str]  # for text, whose x is the unit vector of TF-IDF, with `spread` as the inverse of IDF
    centre: Floats
    spread: Floats
    projection: Floats
    offset: Floats

    def fits(self, items: Sequence[Any]) -> Flags:
        """Which of them it can encode."""
        size = None if self.source == "text" else len(self.centre)
        return np.array(
            [each is not None and len(each) > 0 and size in (None, len(each)) for each in items], dtype=bool
        )

    def encode(self, items: Sequence[Any]) -> Floats:
        encoded = np.empty((len(items), self.projection.shape[1]))
        places = {word: at for at, word in enumerate(self.words)}
        for start in range(0, len(items), CHUNK):
            chunk = items[start : start + CHUNK]
            if self.source == "text":
                rows = (_weighted(text, places, self.spread) for text in chunk)
                encoded[start : start + CHUNK] = [weights @ self.projection[at] for at, weights in rows]
            else:
                encoded[start : start + CHUNK] = self._standard(chunk) @ self.projection
        return np.asarray(encoded - self.offset)

    def _standard(self, items: Sequence[Any]) -> Floats:
        values = np.array(items, dtype=float)
        if self.source == "uploaded":
            return np.asarray(np.log(values))
        return np.asarray(((_tamed(values) - self.centre) / self.spread).clip(-CLIP, CLIP))


def fit(source: Source, sample: Sequence[Any]) -> Encoder | None:
    """From a sample of the pool's items. Of features, those of the commonest length count."""
    sample = [each for each in sample if each is not None and len(each)]
    if not sample:
        return None
    if source == "text":
        return _of_texts(sample)
    [(size, _)] = Counter(map(len, sample)).most_common(1)
    if source == "uploaded":
        return Encoder(source, (), np.zeros(size), np.ones(size), np.eye(size) - 1 / size, np.zeros(size))
    sample = [each for each in sample if len(each) == size]
    values = _tamed(np.array(sample, dtype=float))
    spread = values.std(axis=0)
    plain = Encoder(source, (), values.mean(axis=0), np.where(spread > 0, spread, 1), np.zeros((0, 0)), np.zeros(0))
    standard = plain._standard(sample)
    return _projected(plain, standard, np.eye(size) if size <= DIMENSIONS else _main_axes(standard))


def _of_texts(sample: Sequence[str]) -> Encoder | None:
    """Latent semantic analysis. It learns from the unlabelled texts which words go together."""
    from scipy.sparse import csr_array

    seen = Counter(word for text in sample for word in _words(text))
    common = [(word, count) for word, count in sorted(seen.items(), key=lambda each: (-each[1], each[0])) if count > 1]
    if not (common := common[:MOST_WORDS]):
        return None
    places = {word: at for at, (word, _) in enumerate(common)}
    spread = 1 / (1 + np.log(len(sample) / np.array([count for _, count in common])))
    columns, weights = zip(*(_weighted(text, places, spread) for text in sample), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    matrix = csr_array((np.concatenate(weights), np.concatenate(columns), starts), (len(sample), len(places)))
    plain = Encoder("text", list(places), np.zeros(0), spread, np.zeros((0, 0)), np.zeros(0))
    return _projected(plain, matrix, _main_axes(matrix))


def _words(text: str) -> Counter[str]:
    return Counter(word[:40] for word in _WORD.findall(text[:TEXT_LENGTH].casefold()))


def _weighted(text: str, places: dict[str, int], spread: Floats) -> tuple[Ints, Floats]:
    known = [(places[word], count) for word, count in _words(text).items() if word in places]
    at, counts = np.array(known, dtype=np.int64).reshape(-1, 2).T
    weights = (1 + np.log(counts)) / spread[at]
    return at, weights / (np.sqrt(weights @ weights) or 1)


def _tamed(values: Floats) -> Floats:
    """So that no square overflows."""
    return np.asarray(values.clip(-1e100, 1e100))


def _main_axes(matrix: Any) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    return np.asarray(randomized_svd(matrix, min(DIMENSIONS, *matrix.shape), n_iter=3, random_state=0)[2].T)


def _projected(plain: Encoder, sample: Any, axes: Floats) -> Encoder:
    projected = sample @ axes
    scale = np.sqrt(projected.var(axis=0).sum()) or 1
    return plain._replace(projection=axes / scale, offset=projected.mean(axis=0) / scale)
