"""A sparse matrix with an entry for each answer, for sums that EM repeats many times over the same answers."""

from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.methods.votes import exact

BLOCK = 2**15  # entries gathered at once; more would leave the CPU's cache


class _Block(NamedTuple):
    rows: slice
    columns: Ints
    weights: Floats | None
    axis: int  # the one that runs along a row


class Incidence:
    """Has 1, or the answer's weight, at each (row, column).

    Rows with equally many entries are stored as one dense block. A product is then a gather and a sum along an axis,
    which NumPy does faster than `np.add.at` or `np.bincount`.
    """

    def __init__(self, row: Ints, column: Ints, rows: int, weight: Floats | None = None) -> None:
        lengths = np.bincount(row, minlength=rows)
        by_length = np.argsort(lengths, kind="stable")
        self._place = np.empty(rows, np.int64)
        self._place[by_length] = np.arange(rows)
        order = _argsort(self._place.take(row))
        self._blocks: list[_Block] = []
        first = entry = 0
        for length, count in zip(*(each.tolist() for each in np.unique(lengths, return_counts=True)), strict=True):
            step = max(BLOCK // max(length, 1), 1)
            for start in range(first, first + count, step):
                size = min(step, first + count - start)
                entries = order[entry : entry + size * length].reshape(size, length)
                axis = int(length > size)  # NumPy is slow along a short contiguous axis
                entries = entries if axis else entries.T.copy()
                weights = None if weight is None else weight.take(entries)
                self._blocks.append(_Block(slice(start, start + size), column.take(entries), weights, axis))
                entry += size * length
            first += count

    def __matmul__(self, vector: Floats) -> Floats:
        sums = np.empty(len(self._place))
        for rows, columns, weights, axis in self._blocks:
            terms = vector.take(columns)
            np.add.reduce(terms if weights is None else exact(terms * weights), axis, out=sums[rows])
        return sums.take(self._place)


def _argsort(keys: Ints) -> Ints:
    """Overwrites the keys. Sorting each with its position in the low bits is several times as fast as `np.argsort`."""
    bits = len(keys).bit_length()
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys
