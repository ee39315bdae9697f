"""The values that go to every later request: those that are given, and those that steps make."""

from typing import Any

from goalward import Status
from goalward_chat._memory import Held, Request
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState


def take_given(turn: TurnState) -> None:
    """Hold what the application gives. A repeat doesn't take back a step's revision of it."""
    memory = turn.memory
    for slot, new in turn.message.given.items():
        if memory.given.get(slot) != new.record:
            memory.given[slot] = new.record
            _hold(turn, slot, new.agent, new.record)


def keep_made(turn: TurnState, request: Request, standing: Standing) -> None:
    """Keep what a run has made. A held value is replaced only by a step's revision of it."""
    status = standing.run.status
    for kept in turn.setup.offers.keeps:
        held = turn.memory.held.get(kept)
        if not standing.has_made(kept, 0 if held or standing.is_over else request.seen):
            continue
        values = standing.values_of(kept)
        fresh = [v for v in values if v.step and not v.fate and not v.step.is_undone]
        if not fresh or (held and held.record == fresh[-1].record):
            continue
        newest = fresh[-1]
        assert newest.step
        can_be_undone = any("undoable" in event.data for event in newest.step.events)
        if can_be_undone and status is not Status.COMPLETED:
            continue
        if held:
            # It stands once its request has ended, unless the person took that back.
            is_final = standing.is_over and status not in (Status.DECLINED, Status.CANCELLED)
            is_revision = any(v.fate == "replaced" and v.record == held.record for v in values)
            if not (is_final and is_revision):
                continue
        request.versions[kept] = _hold(turn, kept, request.agent, newest.record)


def new_to(turn: TurnState, request: Request) -> dict[str, Held]:
    """The held values that a request's agent takes, and its run doesn't have yet."""
    reads = turn.performer(request).reads
    return {
        slot: held
        for slot, held in turn.memory.held.items()
        if request.versions.get(slot) != held.version and not reads.isdisjoint(held.record["keys"])
    }


def input_for(turn: TurnState, held: Held) -> dict[Any, Any]:
    """A held value as a run's input."""
    return turn.setup.offers.performers[held.agent].interface.input(held.record)


def _hold(turn: TurnState, slot: str, agent: str, record: dict[str, Any]) -> int:
    before = turn.memory.held.get(slot)
    version = before.version + 1 if before else 1
    turn.memory.held[slot] = Held(agent=agent, record=record, version=version)
    return version
