import uuid

import pytest
from scipy.optimize import minimize, rosen

from crowdroute.client import Client
from crowdroute.errors import Conflict
from tests.support.service import TOKEN


def test_nelder_mead_asks_for_scipys_points_whichever_replica_is_asked(api, replica):
    id, bounds, simplex, expected = uuid.uuid4().hex, [[-2, 2], [-2, 2]], [[-1, 1], [-0.5, 1], [-1, 1.5]], []

    def recorded(point):
        expected.append(point.tolist())
        return rosen(point)

    minimize(recorded, simplex[0], method="Nelder-Mead", bounds=bounds, options={"initial_simplex": simplex})
    with Client(api.url, TOKEN) as one, Client(replica.url, TOKEN) as other:
        experiments = one.create_experiment(id, "nelder_mead", bounds, simplex=simplex), other.experiment(id)
        for at, point in enumerate(expected[:60]):
            trial = experiments[at % 2].ask()
            assert trial.point == pytest.approx(point)
            experiments[0].tell(trial, -rosen(trial.point))


def test_variance_reduction_finds_a_plane_from_its_corners(api):
    with Client(api.url, TOKEN) as client:
        experiment = client.create_experiment(uuid.uuid4().hex, "variance_reduction", [[0, 10], [-1, 1]])
        for _ in range(4):
            trial = experiment.ask()
            assert experiment.ask() == trial
            experiment.tell(trial, 3 + 2 * trial.point[0] - trial.point[1])
        with pytest.raises(Conflict, match="already has the value"):
            experiment.tell(trial, 1000)
        found = experiment.read()
    assert sorted(each.point for each in found.trials) == [[0, -1], [0, 1], [10, -1], [10, 1]]
    assert found.coefficients == pytest.approx({"1": 3, "x0": 2, "x1": -1})
