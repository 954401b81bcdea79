"""Public links, and the people who have joined by them."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from crowdroute.db.tables.columns import key, metadata, partial_index, project_key, required

public_links = sa.Table(
    "public_links",
    metadata,
    project_key(),
    key("number"),
    required("nonce", Text),  # in its address, which cannot be guessed
    required("terms", Text),
    required("paused", Boolean),
    required("created_at", Double),
)

participants = sa.Table(
    "participants",
    metadata,
    project_key(),
    key("worker"),
    required("link", BigInteger),
    sa.Column("submission", Text),  # the platform's id for this visit, which MTurk needs for a bonus
    required("status", Text),
    required("passed", Boolean),  # the quiz, if there is one
    required("remaining", Integer),  # of the answers that they were promised
    sa.Column("held_until", Double),  # set while the price of those is reserved
    required("created_at", Double),  # when they consented
    sa.Index("participants_by_link", "link", "project", "created_at"),
    partial_index("participants_at_work", "project", "held_until", where="held_until IS NOT NULL"),
)
