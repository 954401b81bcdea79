"""Public crowds. Every participant here is simulated."""

import pytest

TERMS = {"platform": "prolific", "places": 3, "tasks": 4, "cost": 0.125, "consent": "We keep your answers."}
GOLD = [{"id": f"g{n}", "data": label, "gold": label} for n, label in enumerate(["cat", "dog"] * 3)]


def study(api, tasks=20, gold=(), budget=None, **terms):
    items = [{"id": f"t{n}", "data": "cat"} for n in range(tasks)]
    project = api.project([], [*items, *gold], budget=budget, gold_rate=0, target_confidence=0.6)
    project.link = project.post("/public-links", TERMS | terms)
    return project


def join(project, participant, secret="s" * 24, expect=None, **more):
    nonce = project.link["url"].partition("?")[0].rpartition("/")[2]
    request = {"participant": participant, "secret": secret, "consent": True} | more
    reply = project.holding("none").post(f"/join/{nonce}", request, expect=expect)
    return reply["detail"] if expect else project.holding(reply["token"])


def work(person, most=100, **reply):
    """Returns why it stopped."""
    for _ in range(most):
        leased = person.post("/assignments", {})
        if not leased["assignments"]:
            return leased["reason"]
        person.answer(*leased["assignments"], **reply or {"label": leased["assignments"][0]["data"]})
    return None


def test_a_participant_passes_the_quiz_does_their_tasks_and_is_paid_as_prolific_takes_it(api):
    project = study(api, gold=GOLD, quiz=3, completion_code="DONE1")
    assert project.link["url"].endswith("?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}")
    project.post("/workers", [{"id": "staff"}])
    project.say("t19", staff="cat")
    person = join(project, "5a9d64f5")
    assert project.money() == (1, 0.875)
    assert work(person, 2) is None
    assert (person.get("/participation")["status"], person.get("/participation")["code"]) == ("quiz", None)
    assert project.money() == (1.25, 0.625)

    assert work(person) == "completed"
    ending = person.get("/participation")
    assert (ending["answered"], ending["redirect_url"]) == (7, "https://app.prolific.com/submissions/complete?cc=DONE1")
    assert [row["task"][0] for row in project.export("answers")] == list("tgggtttt")
    assert project.money() == (1.875, 0)
    assert project.post("/payouts", {"link": 1})["amount"] == 0.87
    assert project.download("payouts/1.csv") == b"5a9d64f5,0.87\r\n"
    assert project.get("/workers/staff")["owed"] == 1


def test_mturks_sheet_has_the_fields_of_its_bonus_call(api):
    project = study(api, platform="mturk")
    assert work(join(project, "A1B2", submission="3XYZ")) == "completed"
    project.post("/payouts", {"link": 1})
    [row] = project.export("payouts/1")
    assert len(row.pop("UniqueRequestToken")) <= 64
    assert row == {"WorkerId": "A1B2", "AssignmentId": "3XYZ", "BonusAmount": "0.50", "Reason": "For 4 answers"}


@pytest.mark.parametrize("reply", [{"label": "cat"}, {"skip": True}])
def test_someone_who_fails_the_quiz_gets_the_other_code_and_frees_their_money(api, reply):
    project = study(api, gold=GOLD, quiz=6)
    person = join(project, "p1")
    assert work(person, **reply) == work(person) == "screened_out"
    assert person.get("/participation")["code"] == project.link["screened_out_code"] != project.link["completion_code"]
    assert project.money() == (0 if "skip" in reply else 0.75, 0)


def test_neither_skipping_nor_handing_back_is_a_way_to_the_code_or_to_more_pay(api):
    project = study(api, gold=GOLD, quiz=2)
    dodger, held = join(project, "p1"), []
    while leases := dodger.leases():
        held.append(dodger.delete(f"/assignments/{leases[0]['id']}"))
    assert dodger.get("/participation")["status"] == "screened_out"
    assert {dodger.answer(lease, label="cat")["paid"] for lease in held} == {0}

    skipper = join(project, "p2")
    work(skipper, 2)
    assert work(skipper, skip=True) == "screened_out"
    assert project.money() == (0.25, 0)


def test_a_participant_resumes_and_their_id_alone_lets_nobody_in(api):
    project = study(api, places=1)
    project.post("/workers", [{"id": "staff"}])
    work(join(project, "p1"), 1)
    assert join(project, "p1").get("/participation")["answered"] == 1
    for id in ("p1", "staff"):
        assert "joined already" in join(project, id, "another secret".replace(" ", "-") * 2, expect=409)
    assert project.money() == (0.125, 0.375)


def test_a_link_is_capped_in_places_rate_and_money(api, clock):
    project = study(api, joins_per_minute=2, budget=2)
    for id in ("p1", "p2"):
        join(project, id)
    assert "in a minute" in join(project, "p3", expect=429)
    clock.advance(60)
    join(project, "p3")
    assert "is full" in join(project, "p4", expect=409)
    project.patch("/public-links/1", places=9)
    join(project, "p4")
    clock.advance(60)
    assert "budget" in join(project, "p5", expect=409)
    project.patch("/public-links/1", paused=True)
    assert "not taking" in join(project, "p5", expect=409)
    for bad in ("{{%PROLIFIC_PID%}}", "=1+1", None):
        join(project, bad, expect=422)
    join(project, "p5", consent=False, expect=422)
    project.post("/join/guess", {"secret": "s" * 24, "consent": True}, expect=404)
    assert project.get()["counts"]["workers"] == 4


def test_nobody_is_turned_away_halfway(api):
    project = study(api, tasks=5, budget=6)
    project.post("/workers", [{"id": "staff", "quality": 0.99}])
    first, second = join(project, "p1"), join(project, "p2")
    work(first, 1)
    while leases := project.leases(worker="staff"):
        project.answer(*leases, label="cat")
    assert project.get()["counts"]["open"] == 0
    project.patch(budget=sum(project.money()))

    assert work(first) == work(second) == "completed"
    assert [each["answered"] for each in project.get("/participants")["items"]] == [4, 4]
    assert project.money() == (project.get()["budget"], 0)


def test_the_money_and_place_of_someone_who_leaves_are_freed_until_they_come_back(api, clock):
    project = study(api, places=2, idle_seconds=900)
    looker, worker = join(project, "p1"), join(project, "p2")
    work(worker, 1)
    lease = worker.lease()
    clock.advance(901)
    assert project.money() == (0.125, 0)
    assert project.get("/public-links")["items"][0]["participants"] == {"away": 2}

    join(project, "p3")
    assert work(looker) == "place_lost"
    assert worker.answer(lease, label="cat")["paid"] == 0.125
    assert work(worker) == "completed"
    assert project.money() == (0.5, 0.5)


def test_a_volunteer_needs_no_id_and_ends_early_if_there_is_no_more_to_see(api):
    project = study(api, tasks=2, platform="other", cost=0, completion_url="https://example.com/thanks")
    person = join(project, None)
    assert work(person) == "completed"
    ending = person.get("/participation")
    assert (ending["worker"][:10], ending["answered"], ending["redirect_url"]) == (
        "volunteer-",
        2,
        "https://example.com/thanks",
    )


def test_a_quiz_is_fair_to_someone_who_follows_newer_rules_and_closes_without_its_gold(api):
    project = study(api, gold=GOLD[:3], quiz=3)
    project.post("/labels", [{"name": "lion"}])
    assert work(join(project, "p1"), label="lion") == "completed"
    project.delete("/gold")
    assert "lacks its questions" in join(project, "p2", expect=409)


def test_nobody_is_admitted_to_work_that_others_were_promised_or_that_is_in_another_queue(api):
    project = study(api, tasks=6)
    project.patch(max_answers=1)
    join(project, "p1")
    assert "no work left" in join(project, "p2", expect=409)
    project.patch(max_answers=9)
    project.post("/tasks", [{"id": f"t{n}", "queue": "staff"} for n in range(6)])
    assert "no work left" in join(project, "p2", expect=409)


def test_an_admins_pause_outlasts_an_absence(api, clock):
    project = study(api)
    person = join(project, "p1")
    project.patch("/workers/p1", paused=True)
    clock.advance(3601)
    assert work(person) == "paused"


def test_an_expert_takes_over_once_a_link_is_full_and_its_people_have_ended(api):
    project = study(api, places=1)
    project.post("/workers", [{"id": "expert", "last_resort": True}])
    assert project.no_work(worker="expert") == "not_worth_price"
    work(join(project, "p1"))
    assert project.leases(worker="expert")
    assert project.post("/payouts")["id"] is None
