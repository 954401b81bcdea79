"""Who says what in a task's annotations."""

import json
from typing import Any, NamedTuple

from crowdroute.files.label_studio import choices_in
from crowdroute.schemas.label_studio import Annotation

EDITED_AFTER = 0.01  # seconds. The two times of an annotation that was never edited are a moment apart


class Voice(NamedTuple):
    annotation: int
    label: str | None  # None for a skip

    def said(self) -> dict[str, Any]:
        """As the fields of an answer."""
        return {"skip": True} if self.label is None else {"label": self.label}


def author_of(annotation: Annotation) -> int | None:
    """Whoever wrote the label that it has now. Nobody did, if it was made from a prediction in bulk."""
    if annotation.parent_prediction is not None and annotation.updated_by is None:
        return None
    edited = (annotation.updated_at - annotation.created_at).total_seconds() > EDITED_AFTER
    return (annotation.updated_by if edited else None) or annotation.completed_by


def voice_in(annotation: Annotation, question: str | None) -> Voice:
    """Several choices make a label that no project has, so that the answer is quarantined."""
    try:
        chosen = choices_in(annotation.model_dump())
        labels = chosen.get(question, []) if question else [label for each in chosen.values() for label in each]
        return Voice(annotation.id, " + ".join(map(str, labels)) or None)
    except (AttributeError, TypeError):  # its API stores any list as a result
        return Voice(annotation.id, None)


def revised(
    known: dict[int, Voice], annotations: list[Annotation], question: str, workers: dict[int, int]
) -> dict[int, Voice]:
    """Each worker's latest label, or else their skip.

    An edit by someone else is that person's answer, if it changes the label. The author's own stands beside it.
    """
    present = {annotation.id for annotation in annotations}
    said: dict[int, Voice] = {}
    for annotation in sorted(annotations, key=lambda each: (each.updated_at, each.id)):
        if (author := author_of(annotation)) is None:
            continue
        worker, voice = workers[author], voice_in(annotation, question)
        echo = voice in known.values() and not (worker in known and known[worker].annotation == voice.annotation)
        if not echo and (voice.label is not None or worker not in said):
            said[worker] = voice
    return {worker: voice for worker, voice in known.items() if voice.annotation in present} | said


def loads(text: str) -> dict[int, Voice]:
    return {int(worker): Voice(*voice) for worker, voice in json.loads(text).items()}


def dumps(voices: dict[int, Voice]) -> str:
    return json.dumps(voices, sort_keys=True, separators=(",", ":"))
