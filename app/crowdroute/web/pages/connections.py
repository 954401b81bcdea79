"""Webhooks with their log, inboxes with their quarantine, and Label Studio."""

from typing import Any

from fastapi import Response

from crowdroute.schemas.fields import MAX_PAGE, Name, Number, Paging
from crowdroute.schemas.inboxes import Amendment, NewInbox
from crowdroute.schemas.label_studio import Connection
from crowdroute.schemas.webhooks import DeliveryQuery, NewWebhook, Rotation, WebhookChange
from crowdroute.services.inbound import inboxes, quarantine
from crowdroute.services.label_studio import links
from crowdroute.services.outbound import delivery_log, webhooks
from crowdroute.services.project import Project
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()

PAGE = 25


@routes.get("/webhooks")
async def webhooks_page(visit: Visit) -> Response:
    return await _webhooks(visit)


async def _webhooks(visit: Visit, secret: str | None = None) -> Response:
    query = forms.parsed(DeliveryQuery, visit.query_params, limit=PAGE)
    found, log = await visit.read(
        lambda project: (webhooks.search(project, Paging(limit=MAX_PAGE)), delivery_log.search(project, query))
    )
    return visit.page("webhooks.html", webhooks=found.items, log=log, query=query, secret=secret)


@routes.post("/webhooks")
@form_of(_webhooks)
async def add_webhook(visit: Visit) -> Response:
    new = forms.parsed(NewWebhook, visit.sent, events=(await visit.form()).getlist("events") or None)
    visit.courier.guard.check(new.url, "url")
    created = await visit.write(lambda project: webhooks.create(project, new))
    return await _webhooks(visit, created.secret)


@routes.post("/webhooks/{id}")
@form_of(_webhooks)
async def act_on_webhook(visit: Visit, id: Number) -> Response:
    match visit.sent.get("action"):
        case "ping":
            sent = await visit.courier.ping(visit.project_id, id)
            return visit.go("webhooks", sent.error or f"It replied {sent.reply_status}.")
        case "replay":
            requeued = await delivery_log.replay_all(visit.service, visit.project_id, id)
            return visit.go("webhooks", f"{requeued.deliveries:,} deliveries are being sent again.")
        case "rotate":
            rotated = await visit.write(lambda project: webhooks.rotate(project, id, Rotation()))
            return await _webhooks(visit, rotated.secret)
        case "delete":
            await visit.write(lambda project: webhooks.delete(project, id))
            return visit.go("webhooks", "The webhook is deleted.")
        case action:
            await visit.write(lambda project: webhooks.change(project, id, WebhookChange(paused=action == "pause")))
            return visit.go("webhooks")


@routes.post("/deliveries/{id}")
@form_of(_webhooks)
async def replay_delivery(visit: Visit, id: Number) -> Response:
    await visit.write(lambda project: delivery_log.replay(project, id))
    return visit.go("webhooks", "It is being sent again.")


@routes.get("/inboxes")
async def inboxes_page(visit: Visit) -> Response:
    return await _inboxes(visit)


async def _inboxes(visit: Visit, secret: str | None = None) -> Response:
    paging = forms.parsed(Paging, visit.query_params, limit=PAGE)

    def read(project: Project) -> dict[str, Any]:
        return {
            "inboxes": inboxes.search(project, Paging(limit=MAX_PAGE), visit.address).items,
            "held": quarantine.search(project, paging),
            "quarantined": project.ledger.quarantined,
            "studio": links.active(project).view() if project.setup.wiring.has_studio else None,
        }

    return visit.page("inboxes.html", secret=secret, **await visit.read(read))


@routes.post("/inboxes")
@form_of(_inboxes)
async def add_inbox(visit: Visit) -> Response:
    new = forms.parsed(NewInbox, visit.sent, register_workers=bool(visit.sent.get("worker_cost")))
    created = await visit.write(lambda project: inboxes.create(project, new, visit.address))
    return await _inboxes(visit, created.secret)


@routes.post("/inboxes/{id}")
@form_of(_inboxes)
async def act_on_inbox(visit: Visit, id: Name) -> Response:
    if visit.sent.get("action") == "rotate":
        rotated = await visit.write(lambda project: inboxes.rotate(project, id, Rotation(), ""))
        return await _inboxes(visit, rotated.secret)
    await visit.write(lambda project: inboxes.delete(project, id))
    return visit.go("inboxes", "The inbox is deleted.")


@routes.post("/quarantine")
async def replay_quarantine(visit: Visit) -> Response:
    done = await quarantine.replay_all(visit.service, visit.project_id)
    return visit.go("inboxes", f"{done.applied:,} applied, and {done.remaining:,} still in quarantine.")


@routes.post("/quarantine/{id}")
@form_of(_inboxes)
async def act_on_quarantined(visit: Visit, id: Number) -> Response:
    if visit.sent.get("action") == "discard":
        await visit.write(lambda project: quarantine.discard(project, id))
        return visit.go("inboxes", "It is discarded.")
    amendment = forms.parsed(Amendment, visit.sent)
    await visit.write(lambda project: quarantine.replay(project, id, amendment))
    return visit.go("inboxes", "It is applied.")


@routes.post("/label-studio")
@form_of(_inboxes)
async def connect(visit: Visit) -> Response:
    if visit.sent.get("action") == "disconnect":
        await visit.liaison.disconnect(visit.project_id)
        return visit.go("inboxes", "Label Studio is disconnected.")
    given = {name: text for name, text in visit.sent.items() if text}
    connected = await visit.liaison.connect(visit.project_id, forms.parsed(Connection, given), visit.address)
    return visit.go("inboxes", " ".join(["Label Studio is connected.", *connected.notes]))
