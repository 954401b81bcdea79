"""Skips, slips, retries and late answers."""

from pytest import approx

from tests.support.service import fields_at_fault


def test_a_repeated_answer_counts_once(api):
    project = api.project()
    assignment = project.lease(worker="w0")
    outcomes = [
        project.answer(assignment, label="cat")["outcome"],
        project.answer(assignment, label="cat")["outcome"],
        project.answer(task="t0", worker="w0", label="cat")["outcome"],
    ]
    assert outcomes == ["recorded", "repeated", "repeated"]
    assert (project.task()["answers"], project.money()) == (1, (1, 0))


def test_an_answer_by_task_and_worker_uses_their_lease(api):
    project = api.project(max_answers=1, budget=1)
    project.lease(worker="w0")
    assert project.answer(task="t0", worker="w0", label="cat")["counted"]
    assert project.money() == (1, 0)


def test_a_repeatable_worker_needs_an_assignment_or_a_key(api):
    project = api.project([{"id": "pool", "repeatable": True}])
    answer = {"task": "t0", "worker": "pool", "label": "cat"}
    assert fields_at_fault(project.answer(expect=422, **answer)) == ["assignment"]
    for key in ("a", "a", "b"):
        project.answer(key=key, **answer)
    project.answer(idempotency_key="b", **answer)
    assignment = project.lease(worker="pool")
    project.answer(assignment, label="cat")
    project.answer(assignment, label="cat")
    assert project.task()["answers"] == 3


def test_a_skip_is_free_and_is_not_offered_again(api):
    project = api.project([{"id": "pool", "repeatable": True}, {"id": "other"}])
    receipt = project.answer(project.lease(worker="pool"), skip=True, reason="The image does not load")
    assert (receipt["paid"], receipt["task"]["confidence"], receipt["task"]["answers"]) == (0, 0.5, 0)
    assert project.money() == (0, 0)
    assert project.no_work(worker="pool") == "already_seen"
    assert project.lease(task="t0")["worker"] == "other"
    assert project.get("/answers")["items"][0]["reason"] == "The image does not load"
    assert project.export("answers") == []


def test_a_slip_can_be_corrected_for_a_while_and_is_paid_once(api, clock):
    project = api.project(correction_seconds=60)
    project.say("t0", w1="dog")
    assignment = project.lease(worker="w0")
    project.answer(assignment, label="cat")
    clock.advance(59)
    receipt = project.answer(assignment, label="dog")
    assert (receipt["outcome"], receipt["task"]["belief"]["dog"]) == ("corrected", approx(16 / 17))
    assert (project.money(), project.get("/workers/w0")["earned"]) == ((2, 0), 1)
    assert [row["label"] for row in project.export("answers")] == ["dog", "dog"]
    history = project.get("/answers", worker="w0")["items"]
    assert [(row["label"], row["superseded"], row["paid"]) for row in history] == [("cat", True, 0), ("dog", False, 1)]

    project.answer(assignment, 409, skip=True)
    clock.advance(1)
    project.answer(assignment, 409, label="cat")


def test_a_correction_reopens_a_task_that_it_no_longer_supports(api):
    project = api.project(target_confidence=0.9)
    assert project.say("t0", w0="cat", w1="cat")["status"] == "done"
    assert project.say("t0", w1="dog")["status"] == "open"


def test_a_retry_under_its_key_does_not_undo_a_later_correction(api):
    project = api.project()
    assignment = project.lease(worker="w0")
    project.answer(assignment, key="first", label="cat")
    project.answer(assignment, key="second", label="dog")
    project.answer(assignment, key="first", label="cat")
    assert project.task()["label"] == "dog"


def test_a_skip_by_mistake_can_be_turned_into_an_answer(api):
    project = api.project()
    assignment = project.lease(worker="w0")
    project.answer(assignment, skip=True)
    assert project.answer(assignment, label="cat")["paid"] == 1
    assert (project.get("/workers/w0")["skips"], project.task()["answers"]) == (0, 1)


def test_a_late_answer_is_counted_and_paid_while_there_is_room(api, clock):
    project = api.project(lease_seconds=1)
    assignment = project.lease(worker="w0")
    clock.advance(2)
    receipt = project.answer(assignment, label="cat")
    assert (receipt["late"], receipt["counted"], receipt["paid"]) == (True, True, 1)
    assert project.answer(assignment, label="cat")["outcome"] == "repeated"
    assert project.money() == (1, 0)


def test_a_late_answer_is_only_kept_once_the_slot_or_the_money_has_gone(api, clock):
    for limit, reason in (({"max_answers": 1}, "answer_cap"), ({"budget": 1}, "budget")):
        project = api.project(lease_seconds=1, **limit)
        assignment = project.lease(worker="w0")
        clock.advance(2)
        project.lease(worker="w1")
        receipt = project.answer(assignment, label="cat")
        assert (receipt["late"], receipt["paid"], receipt["uncounted_reason"]) == (True, 0, reason)
        assert (project.task()["confidence"], project.money()) == (0.5, (0, 1))
        assert [(row["label"], row["counted"]) for row in project.export("answers")] == [("cat", "false")]


def test_a_late_answer_settles_the_lease_that_replaced_its_own(api, clock):
    project = api.project(lease_seconds=5, max_answers=1)
    first = project.lease(worker="w0")
    clock.advance(5)
    second = project.lease(worker="w0")
    assert project.answer(first, label="cat")["counted"]
    assert project.answer(second, label="cat")["outcome"] == "repeated"
    assert project.money() == (1, 0)


def test_a_refused_answer_leaves_its_lease_open(api):
    project = api.project()
    assignment = project.lease(worker="w0")
    assert "'cat', 'dog'" in project.answer(assignment, 422, label="Cat")["detail"]
    project.answer(assignment, 422, yes=True)
    project.answer(assignment, 422, label="cat", skip=True)
    project.answer(assignment, 422, label="cat", worker="w1")
    assert project.money() == (0, 1)
    assert project.answer(assignment, label="cat", meta={"rationale": "Whiskers"})["counted"]
    assert project.get("/answers", task="t0")["items"][0]["meta"] == {"rationale": "Whiskers"}


def test_an_answer_that_was_only_kept_is_bought_once_there_is_room(api, clock):
    project = api.project(workers=1, tasks=2, budget=1, lease_seconds=5)
    expired = project.lease(task="t0")
    clock.advance(5)
    project.answer(project.lease(task="t1"), label="cat")
    assert project.answer(expired, label="dog")["uncounted_reason"] == "budget"
    project.patch(budget=2)
    assert (project.task()["label"], project.money()) == ("dog", (2, 0))
    assert project.answer(expired, label="dog")["paid"] == 1
    assert len(project.export("answers")) == 2


def test_handing_back_gives_up_the_claim_once_the_task_is_done(api):
    project = api.project([{"id": "pool", "quality": 0.99, "repeatable": True}])
    hoard = []
    for _ in range(3):
        hoard.append(project.lease(worker="pool"))
        project.delete(f"/assignments/{hoard[-1]['id']}")
    assert [project.answer(assignment, label="cat")["paid"] for assignment in hoard] == [1, 0, 0]


def test_a_pool_that_answers_late_by_task_and_worker_uses_its_lease(api, clock):
    project = api.project([{"id": "pool", "repeatable": True}], lease_seconds=1)
    assignment = project.lease(worker="pool")
    clock.advance(1)
    project.patch("/workers/pool", cost=3)
    assert project.answer(task="t0", worker="pool", label="cat", key="k")["late"]
    assert project.answer(assignment, label="cat")["outcome"] == "repeated"
    assert project.money() == (1, 0)
