"""Giving up early, buying by what errors cost, and holding a lone answer for a check."""

from pytest import approx

from tests.support.service import fields_at_fault

SENSOR = [{"id": "sensor", "quality": 0.9, "repeatable": True}]


def answer_while_open(project, *labels, task="t0"):
    """Returns the task, and how many of the labels were bought."""
    for bought, label in enumerate(labels, 1):
        state = project.answer(project.lease(task=task), label=label)["task"]
        if state["status"] != "open":
            return state, bought
    return state, None


def test_a_task_that_can_neither_pass_nor_change_goes_to_review(api):
    project = api.project(workers=9, max_answers=5, target_confidence=0.9999)
    state, bought = answer_while_open(project, *["cat"] * 5)
    assert (state["reason"], bought) == ("out_of_reach", 3)
    project.patch(max_answers=7)
    state, bought = answer_while_open(project, *["cat"] * 4)
    assert (state["status"], bought) == ("done", 4)


def test_a_task_goes_on_while_its_label_could_change_or_an_expert_is_left(api):
    project = api.project(workers=9, max_answers=5, target_confidence=0.9999)
    assert answer_while_open(project, "cat", "dog", "cat", "dog", "cat")[0]["reason"] == "answer_cap"
    project = api.project(workers=9, max_answers=5, target_confidence=0.9999)
    assert project.say("t0", w0="cat", w1="cat", w2="cat")["status"] == "review"
    project.post("/workers", [{"id": "expert", "quality": 0.99, "cost": 50}])
    assert project.task()["status"] == "open"


def test_the_learned_discount_counts_toward_what_is_out_of_reach(api):
    crowd = [{"id": f"w{i}"} for i in range(12)]
    project = api.project(crowd, reliability="learned", target_confidence=0.9999)
    state, bought = answer_while_open(project, *["cat"] * 10)
    assert (state["reason"], bought) == ("out_of_reach", 6)


def test_dearer_errors_buy_more_answers_and_the_target_only_names_the_result(api):
    endings = []
    for cost in (2, 100, 10_000):
        state, bought = answer_while_open(api.project(SENSOR, error_cost=cost), *["cat"] * 10)
        endings.append((bought, state["status"], state["reason"]))
    assert endings == [(1, "review", "not_worth_price"), (2, "done", None), (4, "done", None)]


def test_one_confident_fine_does_not_lose_a_rare_costly_label(api):
    settings = {"labels": ["fine", "defect"], "error_cost": {"fine": 100, "defect": 3000}}
    project = api.project(SENSOR, [{"id": "t0", "prior": {"defect": 0.02}}], **settings)
    state, _ = answer_while_open(project, "fine")
    assert state["confidence"] > 0.99, "and no single further answer could change the label"
    assert state["status"] == "open"
    assert answer_while_open(project, *["defect"] * 9)[0]["label"] == "defect"


def test_the_label_reported_is_the_one_with_the_least_expected_loss(api):
    project = api.project(max_answers=1)
    project.say("t0", w0="cat")
    project.patch(error_cost={"cat": 1, "dog": 5})
    [result] = project.export("results")
    assert (result["label"], float(result["confidence"]), result["status"]) == ("dog", approx(0.2), "review")
    project.patch(error_cost=None)
    assert project.task()["label"] == "cat"


def test_a_worker_is_asked_only_where_they_are_worth_their_price(api):
    crowd = [{"id": "a", "quality": 0.9}, {"id": "poor", "quality": 0.6, "cost": 30}, {"id": "expert", "quality": 0.99}]
    project = api.project(crowd, error_cost=100)
    project.say("t0", a="cat")
    assert project.no_work(worker="poor") == "not_worth_price"
    assert project.no_work(task="t0", candidates=["poor"]) == "not_worth_price"
    assert project.lease(task="t0")["worker"] == "expert"


def test_a_task_waits_for_a_worker_who_is_worth_it_only_while_they_are_at_work(api, clock):
    crowd = [{"id": "a", "quality": 0.9}, {"id": "poor", "quality": 0.6, "cost": 30}, {"id": "expert", "quality": 0.99}]
    project = api.project(crowd, tasks=2, error_cost=100, lease_seconds=60)
    project.say("t0", a="cat")
    for expert_is_at_work, reason in ((True, None), (False, "not_worth_price")):
        assert project.no_work(task="t0", worker="poor") == "not_worth_price"
        clock.advance(30)
        if expert_is_at_work:
            project.say("t1", expert="dog")
        clock.advance(31)
        assert project.task()["reason"] == reason
    project.post("/refit")
    assert project.task()["status"] == "review"
    project.patch(error_cost=101)
    assert project.lease(worker="expert")["task"] == "t0"


def test_error_costs_name_every_label_and_no_other(api):
    project = api.project()
    for costs, field in [
        ({"cat": 1}, "error_cost"),
        ({"cat": 1, "dog": 1, "cow": 1}, "error_cost.cow"),
        ({"cat": 1, "dog": 0}, "error_cost.dog"),
        ("5", "error_cost"),
        (True, "error_cost"),
        (-1, "error_cost"),
    ]:
        assert fields_at_fault(project.patch(error_cost=costs, expect=422)) == [field]
    assert project.get()["error_cost"] is None


def held_for_a_check(api, crowd=({"id": "a"}, {"id": "b"}), **settings):
    project = api.project(list(crowd), reliability="learned", target_confidence=0.6, **settings)
    state = project.answer(project.lease(task="t0", worker="a"), label="cat")["task"]
    assert state["confidence"] > 0.6
    return project, state["status"]


def test_a_newcomers_lone_answer_waits_for_another_voice(api):
    crowd = [{"id": "a", "group": "g", "repeatable": True}, {"id": "kin", "group": "g"}, {"id": "b"}]
    project, status = held_for_a_check(api, crowd)
    assert status == "open"
    assert project.no_work(worker="a") == project.no_work(worker="kin") == "already_seen"
    check = project.lease(task="t0")
    assert check["worker"] == "b"
    assert "check the answer of 'a'" in project.get(f"/assignments/{check['id']}")["why"]["summary"]
    assert project.answer(check, label="cat")["task"]["status"] == "done"


def test_a_check_that_nobody_comes_for_lapses(api, clock):
    project, _ = held_for_a_check(api, lease_seconds=60)
    clock.advance(59)
    assert project.task()["status"] == "open"
    clock.advance(2)
    assert project.task()["status"] == "done"


def test_nothing_is_held_when_nobody_else_could_check_or_turns_up(api):
    assert held_for_a_check(api, [{"id": "a", "repeatable": True}])[1] == "done"
    project = api.project([{"id": "a"}, {"id": "away"}], tasks=5, reliability="learned", target_confidence=0.6)
    while leases := project.leases(worker="a"):
        project.answer(leases[0], label="cat")
    assert project.get()["counts"]["done"] == 5


def test_a_check_that_is_under_way_does_not_lapse(api, clock):
    project, _ = held_for_a_check(api, lease_seconds=60)
    clock.advance(59)
    project.lease(worker="b")
    clock.advance(30)
    assert project.task()["status"] == "open"


def test_a_sensor_for_a_rare_costly_label_is_asked(api):
    crowd = [
        {"id": id, "principal_set": [id], "quality": quality, "repeatable": True}
        for id, quality in (("a", 0.9), ("defect", 0.99))
    ]
    costs, task = {"a": 50, "b": 50, "defect": 20_000}, {"id": "t0", "prior": {"defect": 0.003}}
    project = api.project(crowd, [task], labels=list(costs), error_cost=costs)
    asked = []
    while leases := project.leases(task="t0"):
        asked.append(leases[0]["worker"])
        project.answer(leases[0], yes=False)
    assert "defect" in asked
    assert (project.task()["label"], project.task()["status"] == "open") == ("b", False)


def waiting_for_an_expert(api, tasks=1, **settings):
    crowd = [{"id": "a", "quality": 0.96}, {"id": "poor", "quality": 0.55, "cost": 4}]
    project = api.project([*crowd, {"id": "expert", "quality": 0.999, "cost": 10}], tasks, error_cost=300, **settings)
    project.say("t0", a="cat")
    return project


def test_a_task_that_gave_up_waiting_is_reopened_by_new_costs_even_if_done(api, clock):
    project = waiting_for_an_expert(api)
    assert project.no_work(worker="poor") == "not_worth_price"
    clock.advance(601)
    assert project.task()["status"] == "done"
    project.patch(error_cost=100_000)
    assert project.task()["status"] == "open"


def test_a_paused_or_unaffordable_expert_is_named_and_waited_for(api, clock):
    paused, short = waiting_for_an_expert(api), waiting_for_an_expert(api, budget=8)
    paused.patch("/workers/expert", paused=True)
    for project, reason in ((paused, "paused"), (short, "budget_spent")):
        assert (project.no_work(task="t0"), project.no_work(worker="poor")) == (reason, "not_worth_price")
        clock.advance(601)
        assert project.task()["status"] == "open"


def test_urgent_tasks_that_a_worker_is_not_worth_do_not_hide_the_others(api):
    project = waiting_for_an_expert(api, [{"id": f"t{i}", "priority": int(i < 4)} for i in range(5)], min_answers=1)
    for task in ("t1", "t2", "t3"):
        project.say(task, a="cat")
    project.post("/workers", [{"id": "guess", "quality": 0.501}])
    project.say("t4", guess="cat")
    assert project.lease(worker="poor")["task"] == "t4"
