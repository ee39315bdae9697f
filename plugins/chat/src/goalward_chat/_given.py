"""The values that an application gives to a conversation."""

from collections.abc import Iterable
from contextlib import suppress

from goalward import GoalwardError, NotFound
from goalward_chat._memory import Held
from goalward_chat._offers import Offers


def held_from(offers: Offers, given: Iterable[object]) -> dict[str, Held]:
    """Each value by its name or type, as a record of the first agent that takes it."""
    held: dict[str, Held] = {}
    for entry in given:
        parts = [{key: value} for key, value in entry.items()] if type(entry) is dict else [entry]
        for part in parts:
            new = _held(offers, part)
            kept = (key for key in new.record["keys"] if key in offers.keeps)
            slot = new.record.get("name") or next(kept, new.record["type"])
            if held.setdefault(slot, new) is not new:
                raise GoalwardError(f"A conversation is given two values of {slot}. Give it one.")
    return held


def _held(offers: Offers, given: object) -> Held:
    for agent, performer in offers.performers.items():
        with suppress(NotFound):
            [record] = performer.interface.records(given)
            if not performer.reads.isdisjoint(record["keys"]):
                return Held(agent=agent, record=record)
    what = next(iter(given)) if type(given) is dict else type(given)
    raise GoalwardError(
        f"A conversation is given {getattr(what, '__name__', what)}, which no step of its "
        "assistant takes. Leave it out, or add a parameter for it."
    )
