"""A delivery from Label Studio. Its annotators could have sent it, so it is never taken at its word."""

from pydantic import ValidationError

from crowdroute.files.label_studio import own_id
from crowdroute.schemas.inboxes import Noted
from crowdroute.schemas.label_studio import AnnotationDelivery
from crowdroute.services.inbound import quarantine
from crowdroute.services.inbound.parcels import Parcel
from crowdroute.services.label_studio import links, voices
from crowdroute.services.project import Project

UNPROVEN = (
    "Any annotator could have sent this. Connect Label Studio, and its annotations are read from there. "
    "Or replay this, to take it on trust."
)


def heard(inbox: str, body: bytes) -> Parcel | None:
    """The answer that it claims to bring, and nothing else of it."""
    try:
        delivery = AnnotationDelivery.model_validate_json(body)
    except ValidationError:
        return None
    annotation, time = delivery.annotation, delivery.annotation.updated_at.timestamp()
    if (author := voices.author_of(annotation)) is None:
        return None
    data = {"task": own_id(delivery.task.data) or str(delivery.task.id), "worker": str(author)}
    return Parcel.of(inbox, f"{annotation.id} {time}", data | voices.voice_in(annotation, None).said(), time)


def ring(project: Project, claimed: Parcel | None) -> Noted:
    if project.setup.wiring.has_studio:
        link = links.active(project)
        link.due_at = min(link.due_at, project.now)
        project.tx.save([link])
    elif claimed:
        return quarantine.keep(project, claimed, UNPROVEN)
    return Noted(outcome="noted")
