"""The model of the tasks' content."""

from typing import Literal

from crowdroute.schemas.fields import Output
from crowdroute.schemas.quality import Estimate


class ModelReport(Output):
    source: Literal["features", "text", "uploaded"] | None = None
    """Null if there is no model."""
    problem: str | None = None
    """Why there is none, or why it does not predict yet."""
    tasks: int = 0
    """Those whose content it can read."""
    trained_on: int = 0
    agreement: float | None = None
    """Out of fold, with the answered tasks' labels. Where it chooses the tasks, those are the hard ones."""
    audited_accuracy: Estimate | None = None
    closes_above: float | None = None
    """The confidence past which it closes a task alone. Null while it may not."""
    exploration: float | None = None
    """The ε in force."""


class CurvePoint(Output):
    labels: int
    accuracy: float


class LearningCurves(Output):
    chosen: list[CurvePoint]
    """As the tasks were bought. Both are empty until 20 tasks that were chosen at random have a label."""
    random: list[CurvePoint]
    held_out: int
    """Those random tasks, on which both are scored."""
