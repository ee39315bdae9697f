"""What callers, workers and keepers say to each other, as JSON.

Engines store these, and replay them to later releases. Add keys, but change none.
"""

from typing import Literal, NotRequired, TypedDict

from goalward._journal.events import Data, Kind
from goalward._kernel.advance import Record


class Change(TypedDict):
    """A caller's event, which was made for the journal as it stood at `after`."""

    change: Record
    after: int


class Order(TypedDict):
    """A job: the `scope` of a run, or else the events to `announce`, from one `seq` to another.

    `born` tells its journal from that of a deleted run with the same id.
    """

    root: str
    born: str
    job: int
    run: str
    scope: NotRequired[str]
    charter: NotRequired[str | None]
    announce: NotRequired[tuple[int, int]]


class Report(TypedDict, total=False):
    """How a job ended: with an `event`, or with none if it was cut off or is `parked`."""

    event: tuple[Kind, Data]
    parked: Literal[True]
    turn: int
    charter: str
    listens: bool


class Progress(TypedDict):
    """A job's `records`, of which it has sent `sent` before in this `attempt`."""

    job: int
    attempt: int
    sent: int
    records: list[Record]
    after: int
    report: NotRequired[Report]


class Heading(TypedDict):
    """A reply's first line. The others are events, of a journal that was `born` then and has `seq`.

    `jobs` has each live job's newest attempt, and how many records that has sent.
    """

    born: str
    seq: int
    jobs: dict[str, tuple[int, int]]
