"""What the last refit learned of the tasks' content and topics, as requests use it."""

import io
import json
import math
from functools import cached_property
from typing import Any

import numpy as np

from crowdroute.core.active.guide import Guide
from crowdroute.core.arrays import Floats
from crowdroute.core.audit import Estimate, Sample
from crowdroute.core.competence import Competence
from crowdroute.schemas.projects import Settings

STRICTER = (1, 1 / 2, 1 / 5)  # of the error that the target allows: the bars that an audit may show the model to clear


def subject_of(topic: str | None, cluster: int | None) -> str | None:
    """A task's own topic, or else the cluster of its content. No topic holds a NUL."""
    return topic or (None if cluster is None else f"\0{cluster}")


def packed_competence(subjects: list[str], competence: Competence) -> bytes:
    arrays: dict[str, Any] = {name: value.astype(np.float32) for name, value in competence._asdict().items()}
    np.savez(buffer := io.BytesIO(), subjects=json.dumps(subjects), **arrays)
    return buffer.getvalue()


class Learning:
    def __init__(self, settings: Settings, findings: str | None, guide: bytes | None, competence: bytes | None) -> None:
        self._settings, self._guide = settings, guide
        self.findings: dict[str, Any] = json.loads(findings or "{}")
        self.subjects: dict[str | None, int] = {}
        if competence and settings.competence and settings.reliability == "learned":
            saved = np.load(io.BytesIO(competence))
            self.subjects = {subject: at for at, subject in enumerate(json.loads(saved["subjects"].item()))}
            self._competence = Competence(saved["shifts"], saved["checked"])

    @cached_property
    def guide(self) -> Guide | None:
        return Guide.from_bytes(self._guide) if self._guide else None

    def competence(self, subject: int, workers: int) -> tuple[Floats, Floats]:
        """Each worker's shift and checked answers. Those who joined since the refit have none."""
        shifts, checked = (
            np.pad(each[subject].astype(float), (0, workers - each.shape[1])) for each in self._competence
        )
        return shifts, checked

    def name_of(self, subject: str) -> str:
        """A cluster of texts is known by its most telling words."""
        if not subject.startswith("\0"):
            return subject
        cluster, guide = int(subject[1:]), self.guide
        if not (guide and guide.encoder.words and cluster < len(guide.centres)):
            return f"cluster {cluster + 1}"
        telling = np.argsort(-guide.encoder.projection @ guide.centres[cluster])[:3]
        return ", ".join(guide.encoder.words[at] for at in telling)

    def audited_accuracy(self, above: float = 0) -> Estimate | None:
        confidence, right = (np.array(each, dtype=float) for each in self.findings.get("audit", ([], [])))
        return Sample(np.ones(len(right), np.int64), right.astype(np.int64), confidence, np.ones(len(right))).accuracy(
            confidence > above
        )

    @cached_property
    def closes_above(self) -> float:
        """The confidence past which the model's word alone finishes a task."""
        settings, target = self._settings, self._settings.target_confidence
        if settings.model_closes == "never" or settings.min_answers > 1 or "audit" not in self.findings:
            return math.inf
        if settings.model_closes == "confident":
            return target
        bars = (1 - share * (1 - target) for share in STRICTER)
        return next((bar for bar in bars if (found := self.audited_accuracy(bar)) and found.low >= target), math.inf)
