"""What a fit stores. It holds records, not rates, so that qualities and groups declared later count at once."""

import io
from typing import NamedTuple

import numpy as np

from crowdroute.core import relabelling
from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.channels import even_errors
from crowdroute.core.dataset import Declarations
from crowdroute.core.learning.correlation import FIRST_CORRELATION, knee
from crowdroute.core.learning.pool import Pool
from crowdroute.core.learning.views import Record, View


class Parameters(NamedTuple):
    views: list[View]  # the coin view, then the confusion view
    pool: Pool
    gold: Record  # of each worker, on known labels
    checked: Floats  # for each worker: how many golden answers would have told as much about their accuracy
    twins: Ints
    former: Floats  # for each worker who has got worse, their accuracy until then. NaN for the others
    united: Floats  # for each worker: `Unanimity.chance`

    @classmethod
    def blank(cls, declared: Declarations) -> "Parameters":
        """Those of a project without answers."""
        labels, workers = declared.labels, len(declared.quality)
        slots = Record(*np.zeros((2, labels + 2, workers)))
        return cls(
            [View(coin, slots, even_errors(labels), declared.expected, np.ones(workers)) for coin in (True, False)],
            Pool(np.zeros((2, labels)), np.full(2, 0.5), knee(FIRST_CORRELATION, 0)),
            Record(*np.zeros((2, workers))),
            np.zeros(workers),
            np.zeros((0, 2), int),
            np.full(workers, np.nan),
            np.full(workers, np.nan),
        )

    def to_bytes(self) -> bytes:
        """Leaves out the earlier halves of the workers whom `drift` split, which follow the real ones."""
        real = len(self.former)
        buffer = io.BytesIO()
        np.savez(
            buffer,
            slots=np.array([view.slots for view in self.views], np.float32)[..., :real],
            heeds=[view.heed[:real] for view in self.views],
            patterns=[view.pattern for view in self.views],
            gold=np.array(self.gold)[:, :real],
            checked=self.checked[:real],
            twins=self.twins[(self.twins < real).all(axis=1)],
            former=self.former,
            united=self.united[:real],
            **vars(self.pool),
        )
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes, declared: Declarations) -> "Parameters":
        """For the workers and labels as they are now. Those that came since the fit have empty records."""
        saved, quality = dict(np.load(io.BytesIO(stored))), declared.expected
        if saved["log_prior"].shape[-1] < declared.labels:
            saved |= _widened(saved, declared.labels)

        def for_all(name: str, newcomers: float = 0) -> Floats:
            fitted = saved.get(name, np.zeros(0))
            extended = np.full((*fitted.shape[:-1], len(quality)), newcomers, float)
            extended[..., : fitted.shape[-1]] = fitted
            return extended

        stored_views = zip((True, False), for_all("slots"), saved["patterns"], for_all("heeds", 1), strict=True)
        return cls(
            [View(coin, Record(*slots), pattern, quality, heed) for coin, slots, pattern, heed in stored_views],
            Pool(saved["log_prior"], saved["shares"], float(saved["knee"]), float(saved["sharpness"])),
            Record(*for_all("gold")),
            for_all("checked"),
            saved["twins"],
            for_all("former", np.nan),
            for_all("united", np.nan),
        )


def _widened(saved: dict[str, Floats], labels: int) -> dict[str, Floats]:
    known, patterns = saved["log_prior"].shape[-1], np.tile(even_errors(labels), (2, 1, 1))
    patterns[:, :known, :known] = saved["patterns"] * (known - 1) / (labels - 1)
    return {
        "slots": np.insert(saved["slots"], [known] * (labels - known), 0, axis=2),
        "patterns": patterns,
        "log_prior": np.log(relabelling.widened(np.exp(saved["log_prior"]), labels)),
    }
