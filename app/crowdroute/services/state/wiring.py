"""The other systems that a project is connected to: the part of that which every request may need."""

import json
from collections import defaultdict
from typing import NamedTuple, get_args

import sqlalchemy as sa

from crowdroute.db.sql import matches
from crowdroute.db.tables import inboxes, public_links, studio_links, webhooks
from crowdroute.db.transaction import Transaction
from crowdroute.schemas.language_models import ModelSettings
from crowdroute.schemas.public_links import Terms
from crowdroute.schemas.webhooks import EventType

_INBOXES = sa.select(inboxes).where(matches(inboxes, "project"))
_LISTENERS = sa.select(webhooks.c.number, webhooks.c.events).where(
    matches(webhooks, "project"), webhooks.c.url.is_not(None), webhooks.c.worker.is_(None)
)
_LINK = sa.select(studio_links.c.inbox).where(matches(studio_links, "project"), studio_links.c.active)
_MODELS = sa.select(*webhooks.c["worker", "number", "model"]).where(
    matches(webhooks, "project"), webhooks.c.url.is_not(None), webhooks.c.model.is_not(None)
)
_PUBLIC_LINKS = sa.select(public_links).where(matches(public_links, "project")).order_by(public_links.c.number)


class LanguageModel(NamedTuple):
    webhook: int  # the endpoint that stands for it
    settings: ModelSettings


class Wiring:
    def __init__(self, tx: Transaction, pk: int) -> None:
        self.inboxes = {row.id: row for row in tx.all(_INBOXES, project=pk)}
        listeners = defaultdict(list)
        for number, events in tx.tuples(_LISTENERS, project=pk):
            for type in json.loads(events) if events else get_args(EventType):
                listeners[type].append(number)
        self.listeners: dict[EventType, list[int]] = dict(listeners)  # webhooks, by number
        self.models = {  # by worker
            worker: LanguageModel(number, ModelSettings.model_validate_json(model))
            for worker, number, model in tx.tuples(_MODELS, project=pk)
        }
        self.links = {row.number: row for row in tx.all(_PUBLIC_LINKS, project=pk)}
        self.terms = {number: Terms.model_validate_json(row.terms) for number, row in self.links.items()}
        self.has_studio = tx.first(_LINK, project=pk) is not None
