from pytest import approx

from tests.support.service import fields_at_fault

SENSOR = [{"id": "sensor", "quality": 0.8, "cost": 0.5, "repeatable": True}]


def test_the_forecast_is_the_random_walks_expected_length(api):
    project = api.project(SENSOR, 1000, target_confidence=0.9, max_answers=100, budget=2000)
    forecast = project.get("/forecast", target=[0.7, 0.99])
    assert forecast["cost"] == approx(1000 * 0.5 * 2 / 0.68, rel=0.1)
    assert forecast["cost_range"][0] < 1000 * 0.5 * 2 / 0.68 < forecast["cost_range"][1]
    assert (forecast["done"], forecast["within_budget"]) == (1000, True)
    low, high = forecast["others"]
    assert (low["cost"], low["cost_range"], low["answers"]) == (500, [500, 500], 1000)
    assert (high["cost"], high["within_budget"]) == (approx(1000 * 0.5 * 6.6, rel=0.1), False)
    assert project.get("/forecast", target=[0.7, 0.99]) == forecast


def test_finished_tasks_cost_more_only_at_a_higher_target(api):
    project = api.project(9, [{"id": "t0"}, {"id": "gold", "gold": "cat"}, {"id": "gone", "cancelled": True}])
    project.say("t0", w0="cat", w1="cat", w2="cat")
    forecast = project.get("/forecast")
    assert (forecast["cost"], forecast["done"]) == (0, 2)
    assert {other["target"]: other["cost"] > 0 for other in forecast["others"]} == {0.8: False, 0.9: False, 0.99: True}


def test_it_goes_by_who_turns_up(api):
    crowd = [{"id": "away", "quality": 0.99}, {"id": "here", "quality": 0.8, "cost": 3, "repeatable": True}]
    project = api.project(crowd, 100, target_confidence=0.7)
    assert project.get("/forecast")["cost"] == 100
    project.answer(project.lease(worker="here"), label="cat")
    assert project.get("/forecast")["cost"] == 99 * 3


def test_projects_with_nothing_to_do_or_nobody_to_do_it(api):
    assert api.project(0, 0, reliability="learned").get("/forecast")["cost"] == 0
    forecast = api.project(0, 7, reliability="learned", error_cost=5).get("/forecast")
    assert (forecast["cost"], forecast["done"], forecast["unstaffed"]) == (0, 0, 7)
    assert fields_at_fault(api.project().get("/forecast", target=1, expect=422)) == ["target[0]"]
