"""Who is calling: the admin, a project's key, a reviewer, a worker or a session. Only digests are stored."""

import hashlib
import hmac
import secrets
from typing import Literal

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import credentials, projects
from crowdroute.db.transaction import Row, Transaction
from crowdroute.errors import NotFound, Unauthenticated
from crowdroute.schemas.access import CredentialView, IssuedCredential
from crowdroute.schemas.fields import Page, Paging
from crowdroute.services.project import ADMIN, Caller, Project, page
from crowdroute.services.service import Service

SESSION_SECONDS = 12 * 3600
LOCK = " credentials"  # a key to write under that no project can have

Issuable = Literal["key", "reviewer", "worker"]

_VALID = credentials.c.revoked_at.is_(None)
_BY_DIGEST = (
    sa.select(credentials, projects.c.id.label("project_id"))
    .outerjoin(projects)
    .where(matches(credentials, "digest"), _VALID)
)
_ONE = sa.select(credentials).where(matches(credentials, "project", "role", "number"))
_HOLDERS = sa.select(credentials.c.worker).where(
    credentials.c.role == constant("worker"), matches(credentials, "project"), _VALID
)
_IS_ADMIN = credentials.c.role == constant("admin")
_ADMIN_DIGEST = sa.select(credentials.c.digest).where(_IS_ADMIN)
_END_SESSIONS = credentials.delete().where(
    credentials.c.role == constant("session"),
    sa.or_(matches(credentials, "digest"), credentials.c.expires_at <= sa.bindparam("now")),
)


class Doorkeeper:
    """A revocation holds at once, on every replica.

    Most credentials are looked up on every request. Workers' tokens carry the traffic, so they are remembered, and
    `Service.open` checks them against the project's revoked ones.
    """

    def __init__(self, service: Service, admin_token: str | None) -> None:
        """Without `admin_token`, the generated one holds."""
        self._service = service
        self._admin_digest = None if admin_token is None else _digest(admin_token)
        self._workers: dict[str, Caller] = {}

    async def identify(self, token: str) -> Caller:
        digest = _digest(token)
        if self._admin_digest and hmac.compare_digest(digest, self._admin_digest):
            return ADMIN
        if digest in self._workers:
            return self._workers[digest]
        row = await self._look_up(digest)
        if row and row.role == "worker":
            return self._workers.setdefault(
                digest, Caller("worker", row.project_id, row.worker, row.number, row.project)
            )
        if row and row.role in ("key", "reviewer"):
            return Caller(row.role, row.project_id, pk=row.project)
        if row and row.role == "admin" and not self._admin_digest:
            return ADMIN
        raise Unauthenticated("This token is unknown, or has been revoked.")

    def forget(self, token: str) -> bool:
        """Returns whether it was remembered. If so, its project may since have been deleted, and then restored."""
        return self._workers.pop(_digest(token), None) is not None

    async def sign_in(self, token: str) -> str:
        """The secret of a new session. A reviewer's names their token, and ends with it."""
        caller = await self.identify(token)
        if caller.role not in ("admin", "reviewer"):
            raise Unauthenticated("Only the admin token, or a reviewer's, can sign in.")
        secret, now = secrets.token_urlsafe(32), self._service.clock()
        row = {"digest": self._session_digest(secret), "created_at": now, "expires_at": now + SESSION_SECONDS}
        row |= {"name": None if caller == ADMIN else _digest(token)}
        await self._service.transact(LOCK, lambda tx: tx.insert(credentials, role="session", **row))
        return secret

    async def session(self, secret: str) -> Caller | None:
        row = await self._look_up(self._session_digest(secret))
        if row is None or row.role != "session" or self._service.clock() >= row.expires_at:
            return None
        if row.name is None:
            return ADMIN
        reviewer = await self._look_up(row.name)
        return reviewer and Caller("reviewer", reviewer.project_id, pk=reviewer.project)

    async def sign_out(self, secret: str) -> None:
        """Also clears away the sessions that have expired."""
        digest, now = self._session_digest(secret), self._service.clock()
        await self._service.transact(LOCK, lambda tx: tx.run(_END_SESSIONS, digest=digest, now=now))

    def _session_digest(self, secret: str) -> str:
        return _digest(f"{self._admin_digest} {secret}")  # so that a new admin token ends every session

    async def _look_up(self, digest: str) -> Row | None:
        return await self._service.query(lambda tx: tx.first(_BY_DIGEST, digest=digest))


def has_admin_token(tx: Transaction) -> bool:
    return tx.first(_ADMIN_DIGEST) is not None


def generate_admin_token(tx: Transaction, now: float) -> str:
    """Replaces the one generated before, and ends its sessions."""
    token = _new_token("admin")
    tx.run(credentials.delete().where(sa.or_(_IS_ADMIN, credentials.c.role == constant("session"))))
    tx.insert(credentials, digest=_digest(token), role="admin", created_at=now)
    return token


def issue(
    project: Project, role: Issuable, name: str | None, worker_id: str | None = None, token: str | None = None
) -> IssuedCredential:
    token, worker = token or _new_token(role), project.worker_named(worker_id)
    project.tx.insert(
        credentials,
        digest=_digest(token),
        role=role,
        project=project.pk,
        worker=worker,
        name=name,
        created_at=project.now,
    )
    [row] = project.tx.all(_BY_DIGEST, digest=_digest(token))
    return IssuedCredential(**_view(project, row).model_dump(), token=token)


def is_valid(tx: Transaction, token: str) -> bool:
    return tx.first(_BY_DIGEST, digest=_digest(token)) is not None


def issue_missing(project: Project) -> list[IssuedCredential]:
    """A token for each worker who is not suspended and has none."""
    holders = set(project.tx.scalars(_HOLDERS, project=project.pk))
    lacking = [each for each in project.setup.workers if each.number not in holders and not each.suspended]
    return [issue(project, "worker", None, worker.id) for worker in lacking]


def search(project: Project, role: Issuable, paging: Paging) -> Page[CredentialView]:
    found = sa.select(credentials).where(credentials.c.role == role, credentials.c.project == project.pk)
    rows, cursor = page(project.tx, found, credentials.c.number, paging)
    return Page(items=[_view(project, row) for row in rows], next_cursor=cursor)


def revoke(project: Project, role: Issuable, id: int) -> CredentialView:
    row = project.tx.first(_ONE, project=project.pk, role=role, number=id)
    if row is None:
        raise NotFound(f"This project has no {'token' if role == 'worker' else role} {id}.")
    row = row._replace(revoked_at=row.revoked_at or project.now)
    project.tx.update(credentials, number=id, revoked_at=row.revoked_at)
    project.revise()
    return _view(project, row)


def _view(project: Project, row: Row) -> CredentialView:
    worker = None if row.worker is None else project.setup.workers[row.worker].id
    return CredentialView(**row._asdict() | {"id": row.number, "worker": worker})


def _new_token(role: str) -> str:
    return f"cr_{role}_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    """A fast hash is enough, since every stored secret is 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()
