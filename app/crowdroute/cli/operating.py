"""Commands that act on the service's own database."""

import time
from contextlib import closing

from crowdroute import server
from crowdroute.config import from_environment
from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate
from crowdroute.errors import Conflict
from crowdroute.services.people import credentials


def serve(host: str, port: int, processes: int) -> None:
    config = from_environment()
    with server.listen(host, port) as listener:
        with closing(Database(config.database_url)) as database:
            migrate(database)
            if config.admin_token is None:
                _generate_admin_token(database, replace=False)
        url = server.url_of(listener)
        print(f"Serving on {url}, with the dashboard at /admin and the API reference at /docs.", flush=True)
        server.run(listener, processes)


def reset_admin_token() -> None:
    config = from_environment()
    if config.admin_token is not None:
        raise Conflict("The admin token comes from CROWDROUTE_ADMIN_TOKEN. Change it there.")
    with closing(Database(config.database_url)) as database:
        migrate(database)
        _generate_admin_token(database, replace=True)


def _generate_admin_token(database: Database, replace: bool) -> None:
    with database.writing(credentials.LOCK) as tx:
        if credentials.has_admin_token(tx) and not replace:
            return
        token = credentials.generate_admin_token(tx, time.time())
    print(f"Admin token, shown only this once: {token}", flush=True)
