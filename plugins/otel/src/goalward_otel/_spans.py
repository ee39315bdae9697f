"""A span as the journal gives it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from goalward import Event

Subject = Literal["run", "plan", "step", "model", "tool"]


class Span(NamedTuple):
    """`opening` started its run or step, or is its call. Without an `ending`, it has a `status`."""

    subject: Subject
    id: int
    parent: int | None
    began: datetime
    ended: datetime
    opening: Event
    ending: Event | None = None
    status: str | None = None
    notes: Sequence[Event] = ()
    continues: int | None = None
