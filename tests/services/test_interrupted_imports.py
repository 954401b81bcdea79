"""An import that the service dies in the middle of is stored whole, or not at all."""

import asyncio
from contextlib import closing

import pytest
import sqlalchemy as sa

from crowdroute.db.tables import staged
from crowdroute.schemas.files import ImportQuery
from crowdroute.services.imports import checking, storing
from tests.support.direct import Direct, open_service
from tests.support.service import Project, eventually, in_thread

FILE = "task,worker,label\n" + "".join(f"t{n // 2},w{n % 2},cat\n" for n in range(3000))
QUERY = ImportQuery(kind="answers")


def die(*_):
    raise SystemError


@pytest.mark.parametrize("accepted", [True, False])
def test_the_next_start_finishes_it_or_clears_it_away(new_database, tmp_path, monkeypatch, accepted):
    url, upload, spool = new_database(), tmp_path / "upload", tmp_path / "spool"
    upload.write_text(FILE)
    with closing(open_service(url)) as service:
        project = Direct(service, "p", [], [], reliability="declared", target_confidence=0.8)
        plan, later = (
            checking.check(service, "p", QUERY, upload, spool),
            service.clock() + 2 * storing.ABANDONED_SECONDS,
        )
        if accepted:
            asyncio.run(storing.accept(service, "p", QUERY, plan, spool))
            for _ in range(3):
                project.do(storing._step)
            assert project.lease(worker="w0").reason == "importing"
        else:
            monkeypatch.setattr(storing, "_accept", die)
            with pytest.raises(SystemError):
                asyncio.run(storing.accept(service, "p", QUERY, plan, spool))

        def is_staged():
            with service.database.reading() as tx:
                return tx.tuples(sa.select(staged.c.number))

        assert is_staged()
        with in_thread(url, lambda: later) as api:
            restarted = Project(api.http, "/v1/projects/p")
            eventually(lambda: not is_staged() and restarted.get()["counts"]["done"] == 1500 * accepted)
            assert restarted.get()["counts"]["answers"] == 3000 * accepted
