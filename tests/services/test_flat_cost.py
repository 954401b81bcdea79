"""No request does more work in a larger project. Work is counted in SQLite's own instructions, which never vary."""

from contextlib import closing

import sqlalchemy as sa

from crowdroute.schemas.answers import AnswerQuery, Submission
from crowdroute.schemas.assignments import AssignmentQuery
from crowdroute.schemas.fields import Paging
from crowdroute.schemas.quality import VoidRequest
from crowdroute.schemas.tasks import Ruling, TaskChange, TaskQuery, TaskUpload
from crowdroute.services.answering import answer_log, answers
from crowdroute.services.campaigns import catalogue, projects, tasks
from crowdroute.services.leasing import assignments
from crowdroute.services.people import reliability
from crowdroute.services.quality import audits, review, rulings, voids
from tests.support.direct import Direct, open_service


def instructions_by_request(path, size):
    with closing(open_service(f"sqlite:///{path}")) as service:
        counted = []
        sa.event.listen(
            service.database.backend.engine,
            "checkout",
            lambda connection, *_: connection.set_progress_handler(lambda: counted.append(1), 10),
        )
        items = [{"id": f"t{i}", "priority": -i} for i in range(size)]
        project = Direct(
            service, "p", [{"id": id} for id in ("ahead", "new", "other")], items, reliability="declared", gold_rate=1
        )
        first_pass = [Submission(task=item["id"], worker="ahead", label="cat") for item in items[:-20]]
        project.do(lambda opened: [answers.submit(opened, submission) for submission in first_pass])
        project.lease(worker="ahead")  # passes over all that they have seen, once

        def urgent_task_started_by_another():
            project.do(tasks.upload, [TaskUpload(id="urgent", priority=1)])
            project.answer(task="urgent", worker="other", label="cat")
            project.lease(worker="ahead")

        def slip_in_gold():
            project.do(tasks.upload, [TaskUpload(id="gold", gold="cat")])
            project.answer(assignment=project.lease(worker="ahead").assignments[0].id, label="cat")

        def expire():
            service.clock.advance(1000)
            project.do(projects.read)

        requests = {
            "pull, far ahead": lambda: project.lease(worker="ahead"),
            "pull, urgent": urgent_task_started_by_another,
            "pull, ahead again": lambda: project.lease(worker="ahead"),
            "pull, new": lambda: project.lease(worker="new"),
            "pull, candidates": lambda: project.lease(worker="new", candidates=["t5", "t6"]),
            "push": lambda: project.lease(task="t9"),
            "answer": lambda: project.answer(task="t7", worker="other", label="dog", next=True),
            "correct": lambda: project.answer(task="t7", worker="other", label="cat", next=True),
            "cancel": lambda: project.do(tasks.change, "t9", TaskChange(cancelled=True)),
            "list leases": lambda: project.do(assignments.search, AssignmentQuery()),
            "list review": lambda: project.do(catalogue.search, TaskQuery(status="review")),
            "answers of a task": lambda: project.do(answer_log.search, AnswerQuery(task="t7")),
            "answers of a pair": lambda: project.do(answer_log.search, AnswerQuery(task="t7", worker="ahead")),
            "answers of a worker": lambda: project.do(answer_log.search, AnswerQuery(worker="other")),
            "read the project": lambda: project.do(projects.read),
            "read a worker": lambda: project.do(reliability.read, "other"),
            "list workers": lambda: project.do(reliability.search, Paging()),
            "history": lambda: project.do(review.history, "t7"),
            "void": lambda: project.do(voids.void, VoidRequest(worker="other")),
            "rule": lambda: project.do(rulings.rule, [Ruling(task="t8", label="cat", audit=True)]),
            "audit sample": lambda: project.do(audits.offer, None),
            "gold": slip_in_gold,
            "expire": expire,
        }
        work = {}
        for name, request in requests.items():
            counted.clear()
            request()
            work[name] = len(counted)
        return work


def test_requests_cost_the_same_in_a_project_twenty_times_the_size(tmp_path):
    small, large = (instructions_by_request(tmp_path / f"{size}.db", size) for size in (100, 2000))
    assert min(small.values()) > 0
    assert {name: (small[name], large[name]) for name in small if large[name] > 1.5 * small[name] + 10} == {}
