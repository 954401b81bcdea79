"""The calls. Each keyword is the API's field of that name, and each reply is the API's, as a model."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

import httpx

from crowdroute.client.campaigns import Campaigns
from crowdroute.client.experiments import Experiment
from crowdroute.client.transport import Item, Transport, segment
from crowdroute.errors import Invalid, NotFound, TooLarge, Unauthenticated
from crowdroute.files import disk
from crowdroute.files.writing import Format, format_of
from crowdroute.schemas.access import CredentialView, IssuedCredential
from crowdroute.schemas.answers import AnswerView, Receipt
from crowdroute.schemas.assignments import Assignment, Leased
from crowdroute.schemas.experiments import ExperimentView
from crowdroute.schemas.fields import MAX_FILE_BYTES, Counts
from crowdroute.schemas.files import Erasure, Import, ImportKind, Payout
from crowdroute.schemas.forecasts import Forecast
from crowdroute.schemas.modelling import LearningCurves, ModelReport
from crowdroute.schemas.projects import ProjectView, RefitView
from crowdroute.schemas.quality import (
    AgreementReport,
    AuditReport,
    AuditSample,
    History,
    ReviewItem,
    VoidPreview,
    VoidView,
)
from crowdroute.schemas.tasks import ReviewReason, TaskView
from crowdroute.schemas.workers import Earnings, WorkerDetail, WorkerView

Exportable = Literal["results", "answers", "workers"] | Payout | int
"""A payout, or its id, stands for its sheet."""

DEFAULT_URL = "http://127.0.0.1:8000"
CHUNK = 2**20  # bytes of a file


class Client:
    """`url` and `token` default to CROWDROUTE_URL, and to CROWDROUTE_TOKEN or else CROWDROUTE_ADMIN_TOKEN.

    A refusal raises one of `crowdroute.errors`. Threads may share a client.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 60, retries: int = 5
    ) -> None:
        url = url or os.environ.get("CROWDROUTE_URL") or DEFAULT_URL
        token = (token or os.environ.get("CROWDROUTE_TOKEN") or os.environ.get("CROWDROUTE_ADMIN_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Unauthenticated("Set CROWDROUTE_TOKEN to the admin token, a project key or a worker's token.")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise Invalid(f"The service's address must look like {DEFAULT_URL}, and is {url!r}.")
        local = address.host in ("127.0.0.1", "localhost", "::1")  # which no proxy could reach
        http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=timeout,
            trust_env=not local,
            verify=not (local and address.scheme == "http"),  # spares loading certificates that cannot be used
        )
        self._transport = Transport(http, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def create_project(self, id: str, labels: Iterable[str | Mapping[str, str]], **settings: Any) -> "Project":
        """Doing it again, with the same settings, changes nothing."""
        self._transport.call(ProjectView, "POST", "/v1/projects", {"id": id, "labels": list(labels), **settings})
        return self.project(id)

    def project(self, id: str) -> "Project":
        """It makes no request."""
        return Project(self._transport, id)

    def create_experiment(self, id: str, method: str, bounds: Iterable[Sequence[float]], **plan: Any) -> Experiment:
        """Doing it again, with the same plan, changes nothing."""
        request = {"id": id, "method": method, "bounds": list(bounds), **plan}
        self._transport.call(ExperimentView, "POST", "/v1/experiments", request)
        return self.experiment(id)

    def experiment(self, id: str) -> Experiment:
        return Experiment(self._transport, id)

    def projects(self) -> Iterator[ProjectView]:
        return self._transport.pages(ProjectView, "/v1/projects")


class Project(Campaigns):
    def __init__(self, transport: Transport, id: str) -> None:
        super().__init__(transport, f"/v1/projects/{segment(id)}")
        self.id = id

    def __repr__(self) -> str:
        return f"<crowdroute project {self.id!r}>"

    def read(self) -> ProjectView:
        return self._call(ProjectView, "GET", self._path)

    def change(self, **settings: Any) -> ProjectView:
        return self._call(ProjectView, "PATCH", self._path, settings, timeout=None)

    def forecast(self, *targets: float) -> Forecast:
        return self._call(Forecast, "GET", f"{self._path}/forecast", query={"target": targets})

    def model(self) -> ModelReport:
        return self._call(ModelReport, "GET", f"{self._path}/model", timeout=None)

    def learning_curves(self) -> LearningCurves:
        return self._call(LearningCurves, "GET", f"{self._path}/model/curves", timeout=None)

    def refit(self) -> RefitView:
        return self._call(RefitView, "POST", f"{self._path}/refit", timeout=None)

    def delete(self, *, force: bool = False) -> None:
        self._transport.send("DELETE", self._path, query={"force": force}, repeatable=False, timeout=None)

    def erase(self, *, workers: Sequence[str] = (), tasks: Sequence[str] = (), force: bool = False) -> Erasure:
        request = {"workers": workers, "tasks": tasks, "force": force}
        return self._call(Erasure, "POST", f"{self._path}/erasures", request, repeatable=False, timeout=None)

    # Workers and tasks

    def add_workers(self, workers: Iterable[Item]) -> Counts:
        """Any number, in batches. Each batch is stored whole or not at all, and a known id is updated."""
        return self._transport.upload(f"{self._path}/workers", workers)

    def workers(self) -> Iterator[WorkerView]:
        return self._pages(WorkerView, f"{self._path}/workers")

    def worker(self, id: str) -> WorkerDetail:
        return self._call(WorkerDetail, "GET", f"{self._path}/workers/{segment(id)}")

    def change_worker(self, id: str, /, **fields: Any) -> WorkerDetail:
        return self._call(WorkerDetail, "PATCH", f"{self._path}/workers/{segment(id)}", fields, timeout=None)

    def add_tasks(self, tasks: Iterable[Item]) -> Counts:
        """As `add_workers`."""
        return self._transport.upload(f"{self._path}/tasks", tasks)

    def tasks(self, **filters: Any) -> Iterator[TaskView]:
        return self._pages(TaskView, f"{self._path}/tasks", **filters)

    def task(self, id: str) -> TaskView:
        return self._call(TaskView, "GET", f"{self._path}/tasks/{segment(id)}")

    def change_task(self, id: str, /, **fields: Any) -> TaskView:
        return self._call(TaskView, "PATCH", f"{self._path}/tasks/{segment(id)}", fields)

    # Work

    def lease(
        self,
        *,
        worker: str | None = None,
        task: str | None = None,
        candidates: Sequence[str] | None = None,
        limit: int = 1,
    ) -> Leased:
        """Name a worker to pull their next task, or a task to push it to the best worker."""
        request = {"worker": worker, "task": task, "candidates": candidates, "limit": limit}
        return self._call(Leased, "POST", f"{self._path}/assignments", request, headers=_once())

    def answer(
        self,
        assignment: Assignment | str | None = None,
        label: str | None = None,
        *,
        task: str | None = None,
        worker: str | None = None,
        yes: bool | None = None,
        skip: bool = False,
        reason: str | None = None,
        meta: Any = None,
        next: bool = False,
    ) -> Receipt:
        """Give the assignment, or the task and the worker; and one of `label`, `yes` and `skip`."""
        to = {"assignment": assignment and _id(assignment), "task": task, "worker": worker}
        said = {"label": label, "yes": yes, "skip": skip, "reason": reason, "meta": meta, "next": next}
        return self._call(Receipt, "POST", f"{self._path}/answers", to | said, headers=_once())

    def extend(self, assignment: Assignment | str, seconds: float | None = None) -> Assignment:
        path = f"{self._path}/assignments/{segment(_id(assignment))}/extend"
        return self._call(Assignment, "POST", path, {"seconds": seconds})

    def hand_back(self, assignment: Assignment | str) -> Assignment:
        return self._call(Assignment, "DELETE", f"{self._path}/assignments/{segment(_id(assignment))}")

    def assignments(
        self, *, status: str = "open", task: str | None = None, worker: str | None = None
    ) -> Iterator[Assignment]:
        return self._pages(Assignment, f"{self._path}/assignments", status=status, task=task, worker=worker)

    def answers(self, *, task: str | None = None, worker: str | None = None) -> Iterator[AnswerView]:
        return self._pages(AnswerView, f"{self._path}/answers", task=task, worker=worker)

    # Quality

    def review(self, reason: ReviewReason | None = None) -> Iterator[ReviewItem]:
        return self._pages(ReviewItem, f"{self._path}/review", reason=reason)

    def rule(self, labels: Mapping[str, str | None], *, audit: bool = False) -> Counts:
        """An expert's label for each task. None withdraws one."""
        rulings = ({"task": task, "label": label, "audit": audit} for task, label in labels.items())
        return self._transport.upload(f"{self._path}/rulings", rulings)

    def draw_audit(self, size: int = 100, *, balance: bool = False, of: str = "crowd") -> AuditSample:
        request = {"size": size, "balance": balance, "of": of}
        return self._call(AuditSample, "POST", f"{self._path}/audit/sample", request)

    def audit(self) -> AuditReport:
        return self._call(AuditReport, "GET", f"{self._path}/audit", timeout=None)

    def agreement(self) -> AgreementReport:
        return self._call(AgreementReport, "GET", f"{self._path}/agreement", timeout=None)

    def history(self, task: str) -> History:
        return self._call(History, "GET", f"{self._path}/history", query={"task": task})

    def void(self, *, worker: str | None = None, answer: int | None = None, reason: str | None = None) -> VoidView:
        request = {"worker": worker, "answer": answer, "reason": reason}
        return self._call(VoidView, "POST", f"{self._path}/voids", request, timeout=None)

    def preview_void(self, worker: str) -> VoidPreview:
        return self._call(VoidPreview, "GET", f"{self._path}/voids/preview", query={"worker": worker})

    def undo_void(self, id: int) -> VoidView:
        return self._call(VoidView, "DELETE", f"{self._path}/voids/{id:d}", timeout=None)

    # Credentials. A second try would issue a second one, so these are not retried.

    def issue_token(self, worker: str) -> IssuedCredential:
        return self._call(IssuedCredential, "POST", f"{self._path}/tokens", {"worker": worker}, repeatable=False)

    def issue_key(self, name: str | None = None) -> IssuedCredential:
        return self._call(IssuedCredential, "POST", f"{self._path}/keys", {"name": name}, repeatable=False)

    def issue_reviewer(self, name: str | None = None) -> IssuedCredential:
        return self._call(IssuedCredential, "POST", f"{self._path}/reviewers", {"name": name}, repeatable=False)

    def tokens(self) -> Iterator[CredentialView]:
        return self._pages(CredentialView, f"{self._path}/tokens")

    def revoke_token(self, id: int) -> CredentialView:
        return self._call(CredentialView, "DELETE", f"{self._path}/tokens/{id:d}")

    # Files and money

    def import_file(
        self,
        kind: ImportKind,
        path: str | os.PathLike[str],
        *,
        columns: Mapping[str, str] = {},
        on_sent: Callable[[int, int], None] = lambda sent, size: None,
        **options: Any,
    ) -> Import:
        """All or nothing. `columns` maps our names to the file's, and `options` are those of `POST P/imports`."""
        query = {"kind": kind, "name": os.fsencode(path).decode(errors="replace")[-200:], **options}
        query["column"] = [f"{ours}={theirs}" for ours, theirs in columns.items()]
        with disk.opened(Path(path)) as file:
            if (size := file.seek(0, os.SEEK_END)) > MAX_FILE_BYTES:
                raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 2**30} GiB. Split it.")
            body = {"content": lambda: _chunks(file, size, on_sent), "headers": {"Content-Length": str(size)}}
            return self._call(Import, "POST", f"{self._path}/imports", query=query, timeout=None, **body)

    def read_import(self, id: int) -> Import:
        return self._call(Import, "GET", f"{self._path}/imports/{id:d}")

    def export(self, what: Exportable, path: str | os.PathLike[str], *, escape: bool = True) -> None:
        """The name's ending gives the format: .csv, .jsonl or .xlsx. The file appears whole or not at all."""
        disk.write({Path(path): self.download(what, format_of(Path(path)), escape=escape)})

    def download(self, what: Exportable, format: Format = "csv", *, escape: bool = True) -> Iterator[bytes]:
        if isinstance(what, Payout) and what.id is None:
            raise NotFound("This payout has no sheet: it was a dry run, or nothing was owed.")
        name = segment(what) if isinstance(what, str) else f"payouts/{what if isinstance(what, int) else what.id}"
        return self._transport.download(f"{self._path}/{name}.{format}", escape=escape)

    def rows(self, what: Exportable = "results") -> Iterator[dict[str, Any]]:
        """An export's rows, as `pandas.DataFrame` takes them."""
        rest = b""
        for chunk in self.download(what, "jsonl"):
            *lines, rest = (rest + chunk).split(b"\n")
            yield from map(json.loads, lines)

    def earnings(self) -> Iterator[Earnings]:
        return self._pages(Earnings, f"{self._path}/earnings")

    def pay(self, *, decimals: int = 6, link: int | None = None, dry_run: bool = False) -> Payout:
        """Record a payout of all that is owed. It moves no money: `export` gives its sheet."""
        request = {"decimals": decimals, "link": link, "dry_run": dry_run}
        return self._call(Payout, "POST", f"{self._path}/payouts", request, headers=_once())

    def payouts(self) -> Iterator[Payout]:
        return self._pages(Payout, f"{self._path}/payouts")


def _id(assignment: Assignment | str) -> str:
    return assignment if isinstance(assignment, str) else assignment.id


def _once() -> dict[str, str]:
    """Every try of one call has the same key, so that the service acts on only one of them."""
    return {"Idempotency-Key": secrets.token_urlsafe(16)}


def _chunks(file: BinaryIO, size: int, on_sent: Callable[[int, int], None]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(min(CHUNK, size - file.tell())):
        yield chunk
        on_sent(file.tell(), size)
