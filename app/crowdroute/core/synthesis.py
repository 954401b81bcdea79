"""Query synthesis: the next point to measure, within bounds, from the points that have been."""

from collections.abc import Generator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from crowdroute.core.arrays import Floats

LEVELS = np.linspace(-1, 1, 21)  # that each coordinate is tried at
STARTS, SWEEPS = 16, 4


def nelder_mead(simplex: Floats, low: Floats, high: Floats, values: Sequence[float]) -> Floats:
    """To maximise. The method is played again on the values so far, so that they are all of its state."""
    steps = _nelder_mead(simplex.copy(), low, high)
    point = next(steps)
    for value in values:
        point = steps.send(-value)
    return point


def _nelder_mead(simplex: Floats, low: Floats, high: Floats) -> Generator[Floats, float, None]:
    """Yields a point, and is sent its loss. With the usual coefficients: 1, 2, ½ and ½."""

    def beyond(step: float) -> Floats:
        """From the centre of the others, away from the worst."""
        return np.asarray(((1 + step) * simplex[:-1].mean(axis=0) - step * simplex[-1]).clip(low, high))

    losses = np.zeros(len(simplex))
    for at, corner in enumerate(simplex):
        losses[at] = yield corner
    while True:
        order = np.argsort(losses, kind="stable")
        simplex, losses = simplex[order], losses[order]
        loss = yield (point := beyond(1))
        if loss < losses[0]:
            further = yield beyond(2)
            simplex[-1], losses[-1] = (beyond(2), further) if further < loss else (point, loss)
        elif loss < losses[-2]:
            simplex[-1], losses[-1] = point, loss
        else:
            is_outside = loss < losses[-1]
            nearer = yield (point := beyond(0.5 if is_outside else -0.5))
            if nearer <= loss if is_outside else nearer < losses[-1]:
                simplex[-1], losses[-1] = point, nearer
                continue
            for at in range(1, len(simplex)):
                simplex[at] = simplex[0] + (simplex[at] - simplex[0]) / 2
                losses[at] = yield simplex[at]


def first_simplex(low: Floats, high: Floats) -> Floats:
    """The centre, and a quarter of the range along each axis."""
    return np.asarray((low + high) / 2 + np.eye(len(low) + 1, len(low), -1) * (high - low) / 4)


def terms_of(dimensions: int, degree: int) -> list[tuple[int, ...]]:
    """Of a polynomial, each as the coordinates that it multiplies."""
    return [term for size in range(degree + 1) for term in combinations_with_replacement(range(dimensions), size)]


def most_uncertain(points: Floats, low: Floats, high: Floats, degree: int) -> Floats:
    """Where the prediction's variance f(u)ᵀ(FᵀF)⁻¹f(u) is largest, by coordinate search from several starts."""
    design = _design(2 * (points - low) / (high - low) - 1, degree)
    inverse = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))  # at first, the unmeasured comes first

    def variance(tried: Floats) -> Floats:
        rows = _design(tried, degree)
        return np.asarray((rows @ inverse * rows).sum(axis=-1))

    best = np.random.default_rng(len(points)).choice(LEVELS, (STARTS, len(low)))
    for axis in list(range(len(low))) * SWEEPS:
        tried = np.repeat(best[:, None], len(LEVELS), axis=1)
        tried[..., axis] = LEVELS
        best[:, axis] = LEVELS[variance(tried).argmax(axis=1)]
    return np.asarray((low + (best[variance(best).argmax()] + 1) / 2 * (high - low)).clip(low, high))


def least_squares(points: Floats, values: Floats, degree: int) -> Floats | None:
    """A coefficient for each of `terms_of`, once the points determine them."""
    design = _design(points, degree)
    sizes = np.maximum(np.abs(design).max(axis=0, initial=0), 1e-300)
    coefficients, _, rank, _ = np.linalg.lstsq(design / sizes, values)
    return np.asarray(coefficients / sizes) if rank == design.shape[1] else None


def _design(points: Floats, degree: int) -> Floats:
    return np.stack([points[..., list(term)].prod(axis=-1) for term in terms_of(points.shape[-1], degree)], axis=-1)
