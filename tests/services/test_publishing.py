"""A refit is published while the project moves on."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from crowdroute.schemas.projects import ProjectChange
from crowdroute.schemas.quality import VoidRequest
from crowdroute.services import idempotency
from crowdroute.services.answering import sweeps
from crowdroute.services.campaigns import catalogue, projects
from crowdroute.services.quality import voids
from crowdroute.services.refitting import refits
from tests.support.direct import Direct, open_service
from tests.support.service import eventually, in_thread


@pytest.fixture
def project(new_database):
    with closing(open_service(new_database())) as service:
        project = Direct(service, "p", [{"id": f"w{i}"} for i in range(4)], [{"id": f"t{i}"} for i in range(300)])
        for number in range(20):
            for worker in ("w0", "w1", "w2"):
                project.answer(task=f"t{number}", worker=worker, label=("cat", "dog")[number % 2])
        project.answer(task="t20", worker="w0", label="cat")
        project.answer(task="t21", worker="w0", label="cat")
        yield project


def test_answers_and_corrections_that_a_snapshot_missed_are_kept(project):
    refit = project.snapshot()
    project.answer(task="t20", worker="w1", label="dog")
    project.answer(task="t20", worker="w2", label="dog")
    project.answer(task="t21", worker="w0", label="dog")
    before = project.answer(task="t22", worker="w0", label="dog").task.confidence
    project.publish(refit)
    results = [project.do(catalogue.read, id) for id in ("t20", "t21", "t22")]
    assert [task.label for task in results] == ["dog", "dog", "dog"]
    assert results[1].confidence == pytest.approx(results[2].confidence)
    assert results[2].confidence > before


def test_an_older_refit_never_replaces_a_newer_one(project):
    older = project.snapshot()
    for number in range(20):
        project.answer(task=f"t{number}", worker="w3", label="cat")
    project.publish(project.snapshot())
    newer = project.do(catalogue.read, "t0")
    project.publish(older)
    assert project.do(catalogue.read, "t0") == newer


def test_a_refit_that_died_halfway_is_due_again_and_harms_nothing_meanwhile(project):
    assert project.do(refits.claim)
    assert not project.do(refits.claim)
    refit = project.snapshot()
    project.do(lambda opened: refits._install(refit, opened))
    assert project.answer(task="t20", worker="w1", label="cat").task.answers == 2
    project.service.clock.advance(refits.CLAIM_SECONDS)
    assert project.do(refits.claim)


def test_a_sweep_that_was_cut_short_is_finished_after_a_restart(project):
    for number in range(22, 300):
        project.answer(task=f"t{number}", worker="w0", label="cat")
    project.do(projects.change, ProjectChange(max_answers=1, target_confidence=0.9999, reliability="declared"))
    assert project.do(projects.read).counts.review == sweeps.BATCH
    with in_thread(project.service.database.url) as api:
        eventually(lambda: api.get("/v1/projects/p")["counts"]["review"] == 300)


def test_idempotency_keys_are_pruned_once_they_are_old(project):
    def prune():
        service = project.service
        asyncio.run(service.transact("p", lambda tx: idempotency.prune(tx, service.clock())))

    answer = {"task": "t30", "worker": "w0", "label": "cat", "idempotency_key": "k"}
    project.answer(**answer)
    prune()
    assert project.answer(**answer).outcome == "recorded"
    project.service.clock.advance(idempotency.KEPT_SECONDS + 1)
    prune()
    assert project.answer(**answer).outcome == "repeated"


def test_a_refit_does_not_bring_back_an_answer_that_was_voided_after_its_snapshot(project):
    refit = project.snapshot()
    project.do(voids.void, VoidRequest(worker="w0"))
    project.publish(refit)
    assert (project.do(catalogue.read, "t20").label, project.do(catalogue.read, "t20").confidence) == (
        None,
        pytest.approx(0.5, abs=0.1),
    )


def test_a_refit_does_not_reopen_a_task_for_a_hair_but_a_new_target_does(project):
    refit = project.snapshot()
    project.publish(refit)
    confidence = project.do(catalogue.read, "t20").confidence
    project.do(projects.change, ProjectChange(target_confidence=confidence - 1e-6))

    def weakened(share):
        project.publish(replace(refit, evidence=refit.evidence * share))
        return project.do(catalogue.read, "t20")

    slightly = weakened(0.98)
    assert (slightly.status, slightly.confidence < confidence - 1e-6) == ("done", True)
    assert weakened(0.3).status == weakened(0.98).status == "open"
    assert weakened(1).status == weakened(0.98).status == "done"
    project.do(projects.change, ProjectChange(target_confidence=confidence))
    assert project.do(catalogue.read, "t20").status == "open"
