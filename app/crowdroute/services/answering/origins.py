"""Answers from other systems, which send them twice and out of order."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from crowdroute.db.transaction import Row
from crowdroute.errors import Invalid


class Origin(NamedTuple):
    time: float  # when the answer was given, by that system's clock
    delivery: str = ""  # a mark of the id that it was delivered under
    content: str = ""  # and one of what it said
    binding: bool = False  # that system holds the record, so its correction stands however late it is

    @property
    def marks(self) -> str | None:
        return f"{self.delivery} {self.content}" if self.delivery else None

    def copy_among(self, answers: Sequence[Row], reply: int | None) -> Row | None:
        """The answer that this one has already been stored as, even if a correction has since replaced it."""
        for answer in answers:
            delivery, _, content = (answer.marks or "").partition(" ")
            if delivery and (delivery == self.delivery or content == self.content):
                if answer.reply != reply:
                    raise Invalid("This id was already used for a different answer.", "webhook-id")
                return answer
        return None

    def precedes(self, answer: Row) -> bool:
        return not self.binding and self.time < (answer.said_at or answer.created_at)

    def may_correct(self, answer: Row, window: float) -> bool:
        """A correction that was made in time is taken, however long it was on its way."""
        return self.binding or (answer.said_at is not None and self.time < answer.said_at + window)


def mark(text: str) -> str:
    """Short, since it is compared only among one worker's answers to one task."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
