"""The secrets of inboxes and webhooks, and their rotation."""

import base64
import secrets
from typing import Any

from crowdroute.db.transaction import Row


def fresh() -> dict[str, Any]:
    """The columns of a new one."""
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    return {"secret": secret, "old_secret": None, "old_secret_until": None}


def rotated(row: Row, until: float) -> dict[str, Any]:
    return fresh() | {"old_secret": row.secret, "old_secret_until": until}


def in_force(row: Row, now: float) -> list[str]:
    return [row.secret, row.old_secret] if row.old_secret and now < row.old_secret_until else [row.secret]
