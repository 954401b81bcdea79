"""A project's calls about other systems."""

from collections.abc import Iterator
from typing import Any

from crowdroute.client.transport import Transport, segment
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.inboxes import InboxView, IssuedInbox, QuarantinedView, Replayed
from crowdroute.schemas.label_studio import Connected, ConnectionView
from crowdroute.schemas.webhooks import (
    DeliveryDetail,
    DeliveryStatus,
    DeliveryView,
    IssuedWebhook,
    Requeued,
    WebhookView,
)


class Connections:
    """What issues a secret, or could not be told from its own retry, is not retried."""

    def __init__(self, transport: Transport, path: str) -> None:
        self._transport, self._path, self._call, self._pages = transport, path, transport.call, transport.pages

    def add_inbox(self, **settings: Any) -> IssuedInbox:
        return self._call(IssuedInbox, "POST", f"{self._path}/inboxes", settings, repeatable=False)

    def inboxes(self) -> Iterator[InboxView]:
        return self._pages(InboxView, f"{self._path}/inboxes")

    def rotate_inbox(self, id: str, **settings: Any) -> IssuedInbox:
        return self._call(IssuedInbox, "POST", f"{self._path}/inboxes/{segment(id)}/rotate", settings, repeatable=False)

    def delete_inbox(self, id: str) -> None:
        self._delete(f"inboxes/{segment(id)}")

    def quarantine(self) -> Iterator[QuarantinedView]:
        return self._pages(QuarantinedView, f"{self._path}/quarantine")

    def replay_quarantine(self) -> Replayed:
        return self._call(Replayed, "POST", f"{self._path}/quarantine/replay", timeout=None)

    def replay_quarantined(self, id: int, /, **amendment: str) -> Receipt:
        return self._call(Receipt, "POST", f"{self._path}/quarantine/{id:d}/replay", amendment, repeatable=False)

    def discard_quarantined(self, id: int) -> None:
        self._delete(f"quarantine/{id:d}")

    def add_webhook(self, url: str, **settings: Any) -> IssuedWebhook:
        """With `worker`, it is that worker's endpoint."""
        return self._call(IssuedWebhook, "POST", f"{self._path}/webhooks", {"url": url, **settings}, repeatable=False)

    def webhooks(self) -> Iterator[WebhookView]:
        return self._pages(WebhookView, f"{self._path}/webhooks")

    def change_webhook(self, id: int, /, **settings: Any) -> WebhookView:
        return self._call(WebhookView, "PATCH", f"{self._path}/webhooks/{id:d}", settings)

    def rotate_webhook(self, id: int, **settings: Any) -> IssuedWebhook:
        return self._call(IssuedWebhook, "POST", f"{self._path}/webhooks/{id:d}/rotate", settings, repeatable=False)

    def delete_webhook(self, id: int) -> None:
        self._delete(f"webhooks/{id:d}")

    def ping(self, id: int) -> DeliveryDetail:
        return self._call(DeliveryDetail, "POST", f"{self._path}/webhooks/{id:d}/ping", timeout=None)

    def replay_webhook(self, id: int) -> Requeued:
        return self._call(Requeued, "POST", f"{self._path}/webhooks/{id:d}/replay", timeout=None)

    def deliveries(self, *, webhook: int | None = None, status: DeliveryStatus | None = None) -> Iterator[DeliveryView]:
        return self._pages(DeliveryView, f"{self._path}/deliveries", webhook=webhook, status=status)

    def replay_delivery(self, id: int) -> DeliveryDetail:
        return self._call(DeliveryDetail, "POST", f"{self._path}/deliveries/{id:d}/replay")

    def connect_label_studio(self, url: str, project: int, token: str, **settings: Any) -> Connected:
        """It makes this project if that is new."""
        request = {"url": url, "project": project, "token": token, **settings}
        return self._call(Connected, "POST", f"{self._path}/label-studio", request, timeout=None)

    def label_studio(self) -> ConnectionView:
        return self._call(ConnectionView, "GET", f"{self._path}/label-studio")

    def sync_label_studio(self) -> ConnectionView:
        return self._call(ConnectionView, "POST", f"{self._path}/label-studio/sync", timeout=None)

    def disconnect_label_studio(self) -> None:
        self._delete("label-studio")

    def _delete(self, path: str) -> None:
        self._transport.send("DELETE", f"{self._path}/{path}", repeatable=False)
