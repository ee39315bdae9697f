"""Which kept signal goes to which waiting step."""

from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import Payload, SignalDelivered, SignalReceived
from goalward._kernel.state import Asked, TreeState

MOST_KEPT = 1000


def delivery(tree: TreeState, event: Event) -> tuple[str, Payload] | None:
    """The run and the event by which a new signal or a new wait meets its oldest match."""
    payload = payload_of(event)
    if payload[0] == "wait_started":
        waits, signals = [tree.questions[payload[1]["wait"]]], tree.signals
    else:
        waits, signals = (
            listeners_of(tree, tree.signals[event.seq]),
            {event.seq: tree.signals[event.seq]},
        )
    for asked in waits:
        for seq, signal in signals.items():
            if _is_for(tree, asked, signal):
                return asked.run_id, (
                    "signal_delivered",
                    SignalDelivered(wait=asked.id, signal=seq),
                )
    return None


def listeners_of(tree: TreeState, signal: SignalReceived) -> list[Asked]:
    """The oldest open wait that a signal is for, if there is one."""
    waits = tree.runs[signal["to"]].open_questions if signal["to"] != tree.root else tree.listeners
    return next(([asked] for asked in waits.values() if _is_for(tree, asked, signal)), [])


def _is_for(tree: TreeState, asked: Asked, signal: SignalReceived) -> bool:
    keys = asked.wait.get("keys", ()) if asked.wait else ()
    is_within = any(run.id == signal["to"] for run in tree.lineage(tree.runs[asked.run_id]))
    return is_within and not set(keys).isdisjoint(signal["value"]["keys"])
