"""Who has lately come for work that they could do. It decides who is declined, and nothing that must be exact.

Each replica keeps its own sample. An empty one, as after a restart, declines nobody.
"""

from collections import deque

import numpy as np

from crowdroute.core.arrays import Flags, Ints

WINDOW = 64
BETTER_SHARE = 0.25  # of arrivals must be better for one to be declined, so that share of the labour is always used
FEWEST_BETTER = 8
PATIENCE = 32  # declines in a row, after which the better workers are taken to have left


class Arrivals:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=WINDOW)
        self._workers: deque[int] = deque(maxlen=WINDOW)
        self._declined: list[int] = []  # since the last lease

    def since(self, time: float) -> "Arrivals":
        while self._times and self._times[0] < time:
            self._times.popleft()
            self._workers.popleft()
        return self

    def note(self, worker: int, now: float, *, declined: bool) -> None:
        """Asking again and again counts once, until someone is given work."""
        if not (declined and worker in self._declined):
            self._times.append(now)
            self._workers.append(worker)
        self._declined = [*self._declined, worker] if declined else []
        if len(self._declined) >= PATIENCE:
            self._declined = []
            self.since(np.inf)

    @property
    def workers(self) -> Ints:
        """One entry an arrival."""
        return np.array(self._workers, dtype=np.int64)

    @property
    def quorum(self) -> int:
        """How many of them must be better than a worker."""
        return max(int(BETTER_SHARE * len(self._workers)), FEWEST_BETTER)

    def are_all(self, workers: Flags) -> bool:
        return bool(self._workers) and bool(workers[self.workers].all())
