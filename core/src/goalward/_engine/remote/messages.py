"""What callers, workers and keepers say to each other, as JSON.

Engines store these, and replay them to later releases. Add keys, but change none.
"""

from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

from goalward._journal.events import Kind
from goalward._journal.payloads import Payload

Row: TypeAlias = tuple[str, Kind, Any]
"""An event to add: its run's id, its kind and its data."""


class Change(TypedDict):
    """A caller's event, which was made for the journal as it stood at `after`."""

    change: Row
    after: int


class Order(TypedDict):
    """A job: the `scope` of a run, or else the events to `announce`, from one `seq` to another.

    `born` tells its journal from that of a deleted run with the same id. `charter` is the digest
    of the signatures that the keeper has for the run.
    """

    root: str
    born: str
    job: int
    run: str
    scope: NotRequired[str]
    charter: NotRequired[str | None]
    announce: NotRequired[tuple[int, int]]


class Report(TypedDict, total=False):
    """How a job ended: with an `event`, or with none if it was cut off or is `parked`.

    `charter` has the agent's signatures, if the keeper's are not those. A worker that `takes_on`
    more gets the run's next job, as another leg of this one.
    """

    event: Payload
    lost: str
    parked: Literal[True]
    turn: int
    charter: str
    listens: bool
    takes_on: bool


class Progress(TypedDict):
    """A job's `records`, of which it has sent `sent` before in this `attempt` at this `leg`."""

    job: int
    attempt: int
    leg: NotRequired[int]
    sent: int
    records: list[Row]
    after: int
    report: NotRequired[Report]


class Batch(TypedDict):
    """The progress of several jobs. What comes too late is passed over."""

    batch: list[Progress]
    after: int


class JobStatus(NamedTuple):
    """A job's newest attempt, how many records that has sent, and what its current leg is."""

    attempt: int
    received: int
    leg: int
    scope: str
    digest: str | None


class Heading(TypedDict):
    """A reply's first line. The others are events, of a journal that was `born` then and has `seq`.

    There are `live` jobs. `jobs` has them all in a reply to `read`, and otherwise the sender's.
    """

    born: str
    seq: int
    live: int
    jobs: dict[str, JobStatus]
