"""Ask for a point, measure it, and tell its value. Each step can be repeated safely."""

import json

import numpy as np
import sqlalchemy as sa

from crowdroute.core import synthesis
from crowdroute.db.sql import matches
from crowdroute.db.tables import experiments, trials
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict, NotFound
from crowdroute.schemas.experiments import MAX_TRIALS, ExperimentView, Measurement, NewExperiment, Trial

LOCK = " experiments"  # a key to write under that no project can have

_IDS = sa.select(experiments.c.id).order_by(experiments.c.id)
_ONE = sa.select(experiments).where(matches(experiments, "id"))
_TRIALS = sa.select(trials).where(matches(trials, "experiment")).order_by(trials.c.trial)


def create(tx: Transaction, new: NewExperiment, now: float) -> ExperimentView:
    if (stored := tx.first(_ONE, id=new.id)) is None:
        tx.insert(experiments, id=new.id, plan=new.model_dump_json(), created_at=now)
    elif NewExperiment.model_validate_json(stored.plan) != new:
        raise Conflict(f"An experiment {new.id!r} already exists, with another plan.", "id")
    return read(tx, new.id)


def ids(tx: Transaction) -> list[str]:
    return tx.scalars(_IDS)


def read(tx: Transaction, id: str) -> ExperimentView:
    plan, made, created_at = _load(tx, id)
    told, coefficients = [each for each in made if each.value is not None], None
    if plan.method == "variance_reduction" and told:
        points, values = np.array([each.point for each in told]), np.array([each.value for each in told])
        if (fitted := synthesis.least_squares(points, values, plan.degree)) is not None:
            names = (
                "*".join(f"x{axis}" for axis in term) or "1"
                for term in synthesis.terms_of(len(plan.bounds), plan.degree)
            )
            coefficients = dict(zip(names, fitted.tolist(), strict=True))
    best = max(told, key=lambda each: each.value or 0, default=None)
    return ExperimentView(**dict(plan), trials=made, best=best, coefficients=coefficients, created_at=created_at)


def ask(tx: Transaction, id: str) -> Trial:
    """The same trial, until its value is told."""
    plan, made, _ = _load(tx, id)
    if made and made[-1].value is None:
        return made[-1]
    if len(made) >= MAX_TRIALS:
        raise Conflict(f"An experiment can have at most {MAX_TRIALS:,} trials.")
    low, high = np.array(plan.bounds, dtype=float).T
    if plan.method == "nelder_mead":
        simplex = np.array(plan.simplex, dtype=float) if plan.simplex else synthesis.first_simplex(low, high)
        point = synthesis.nelder_mead(simplex, low, high, [each.value or 0 for each in made])
    else:
        point = synthesis.most_uncertain(
            np.reshape([each.point for each in made], (-1, len(low))), low, high, plan.degree
        )
    tx.insert(trials, experiment=id, trial=len(made) + 1, point=json.dumps(point.tolist()), value=None)
    return Trial(trial=len(made) + 1, point=point.tolist(), value=None)


def tell(tx: Transaction, id: str, measurement: Measurement) -> Trial:
    _, made, _ = _load(tx, id)
    if measurement.trial > len(made):
        raise NotFound(f"Trial {measurement.trial} has not been asked for.", "trial")
    trial = made[measurement.trial - 1]
    if trial.value not in (None, measurement.value):
        raise Conflict(f"Trial {trial.trial} already has the value {trial.value}.", "value")
    tx.update(trials, experiment=id, trial=trial.trial, value=measurement.value)
    return trial.model_copy(update={"value": measurement.value})


def delete(tx: Transaction, id: str) -> None:
    _load(tx, id)
    tx.run(trials.delete().where(trials.c.experiment == id))
    tx.run(experiments.delete().where(experiments.c.id == id))


def copy(source: Transaction, target: Transaction) -> None:
    """Those that the target does not have."""
    for id in set(ids(source)) - set(ids(target)):
        target.load(experiments, experiments.c.keys(), source.tuples(_ONE, id=id))
        target.load(trials, trials.c.keys(), source.tuples(_TRIALS, experiment=id))


def _load(tx: Transaction, id: str) -> tuple[NewExperiment, list[Trial], float]:
    if (stored := tx.first(_ONE, id=id)) is None:
        raise NotFound(f"There is no experiment {id!r}.")
    made = [
        Trial(trial=row.trial, point=json.loads(row.point), value=row.value) for row in tx.all(_TRIALS, experiment=id)
    ]
    return NewExperiment.model_validate_json(stored.plan), made, stored.created_at
