"""Keeps outlines, so that a process reads each event once however long its journal grows."""

from collections import OrderedDict
from collections.abc import Sequence
from datetime import datetime
from weakref import WeakKeyDictionary

from opentelemetry.sdk.trace import Tracer

from goalward import Event
from goalward_otel._identity import trace_of
from goalward_otel._outline import Outline

_RECENT_TREES = 128


class Outlines:
    """Those of the journals that the engine has at hand, and a few for trees that may go on."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._at_hand: WeakKeyDictionary[Sequence[Event], Outline] = WeakKeyDictionary()
        self._recent: OrderedDict[tuple[str, datetime], Outline] = OrderedDict()

    def of(self, events: Sequence[Event], following: Event | None = None) -> Outline:
        """The outline of some events. If there are none yet, the `following` one is the first."""
        outline = self._at_hand.get(events)
        if outline is None or outline.seq > len(events):
            first = following if following and not events else events[0]
            outline = self._at_hand[events] = self._taken_up(first, events)
        for place in range(outline.seq, len(events)):
            outline.advance(events[place])
        return outline

    def _taken_up(self, first: Event, events: Sequence[Event]) -> Outline:
        key = first.run_id, first.at
        known = self._recent.pop(key, None)
        # It may have read events that were never stored.
        if not (known and 0 < known.seq <= len(events) and events[known.seq - 1].at == known.at):
            known = Outline(trace_of(self._tracer, first), first)
        self._recent[key] = known
        if len(self._recent) > _RECENT_TREES:
            self._recent.popitem(last=False)
        return known
