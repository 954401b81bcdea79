from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crowdroute.schemas.fields import PROJECT_ID, Input, Output, example

MAX_DIMENSIONS = 20
MAX_TRIALS = 5_000

Figure = Annotated[float, Field(ge=-1e100, le=1e100)]
Point = Annotated[list[Figure], Field(max_length=MAX_DIMENSIONS)]


class NewExperiment(Input):
    model_config = example({"id": "oven", "method": "nelder_mead", "bounds": [[150, 250], [10, 60]]})

    id: str = Field(pattern=PROJECT_ID)
    method: Literal["nelder_mead", "variance_reduction"]
    bounds: list[Annotated[list[Figure], Field(min_length=2, max_length=2)]] = Field(
        min_length=1, max_length=MAX_DIMENSIONS
    )
    """The least and the greatest value of each coordinate."""
    simplex: Annotated[list[Point], Field(max_length=MAX_DIMENSIONS + 1)] | None = None
    """For Nelder–Mead: its first points, one more than there are coordinates."""
    degree: Literal[1, 2] = 1
    """For variance reduction: of the polynomial that is fitted."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        size = len(self.bounds)
        if any(low >= high for low, high in self.bounds):
            raise ValueError("needs each of `bounds` as a least value, then a greater one")
        if self.simplex is not None and [len(point) for point in self.simplex] != [size] * (size + 1):
            raise ValueError(f"needs a `simplex` of {size + 1} points, each with {size} coordinates")
        if any(
            not low <= x <= high
            for point in self.simplex or ()
            for x, (low, high) in zip(point, self.bounds, strict=True)
        ):
            raise ValueError("needs a `simplex` within the bounds")
        return self


class Measurement(Input):
    model_config = example({"trial": 1, "value": 0.82})

    trial: int = Field(ge=1, le=MAX_TRIALS)
    value: Figure


class Trial(Output):
    trial: int
    point: list[float]
    value: float | None


class ExperimentView(NewExperiment):
    trials: list[Trial]
    best: Trial | None
    """The one with the greatest value."""
    coefficients: dict[str, float] | None
    """For variance reduction, once the trials determine them: by term, such as `1`, `x0` and `x0*x1`."""
    created_at: datetime = Field(strict=False)
