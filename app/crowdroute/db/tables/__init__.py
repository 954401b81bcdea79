"""The schema.

Columns hold only numbers, text and bytes, which both drivers pass through unchanged: money in millionths, time in
Unix seconds, documents as JSON text, vectors as little-endian doubles, and labels by position.

Each project numbers its tasks, assignments, answers and deliveries in commit order, within a range of its own that
starts at `pk * SPAN`. So a number is a safe cursor, and no index of a large table starts with the project. One that
did would look selective to a planner without statistics, which would then read the whole project to find one row.
"""

from crowdroute.db.tables.access import credentials, requests
from crowdroute.db.tables.campaigns import fits, guidelines, projects, queues, workers
from crowdroute.db.tables.columns import SPAN, is_spanned, metadata
from crowdroute.db.tables.experiments import experiments, trials
from crowdroute.db.tables.files import imports, payout_lines, payouts, staged
from crowdroute.db.tables.label_studio import studio_links, studio_tasks, studio_users
from crowdroute.db.tables.public_links import participants, public_links
from crowdroute.db.tables.quality import audits, draws, results, voids
from crowdroute.db.tables.webhooks import deliveries, inboxes, quarantine, webhooks
from crowdroute.db.tables.work import answers, assignments, contents, tasks

__all__ = [
    "SPAN",
    "answers",
    "assignments",
    "audits",
    "contents",
    "credentials",
    "deliveries",
    "draws",
    "experiments",
    "fits",
    "guidelines",
    "imports",
    "inboxes",
    "is_spanned",
    "metadata",
    "participants",
    "payout_lines",
    "payouts",
    "projects",
    "public_links",
    "quarantine",
    "queues",
    "requests",
    "results",
    "staged",
    "studio_links",
    "studio_tasks",
    "studio_users",
    "tasks",
    "trials",
    "voids",
    "webhooks",
    "workers",
]
