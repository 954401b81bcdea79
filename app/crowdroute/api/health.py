import sqlalchemy as sa

from crowdroute.api.calls import Call, Route, router
from crowdroute.db.sql import constant

routes = router(Route, "Health", "")

_PING = sa.select(constant(1))


@routes.get("/healthz")
async def health(call: Call) -> dict[str, str]:
    """200 once the database is migrated, and for as long as it answers."""
    await call.service.query(lambda tx: tx.tuples(_PING))
    return {"status": "ok"}
