"""Hands a value from step to step, and describes it in full so that any change shows."""

import dataclasses
from collections import deque
from datetime import datetime, time
from enum import Enum
from typing import Annotated

from pydantic import BaseModel

from goalward import Agent, Named, Status
from tests.core.kit import aim, step


def portrait(value):
    """Nested lists that differ if anything about two values does."""
    held = dict(getattr(value, "__dict__", {})) if not isinstance(value, Enum | type) else {}
    if isinstance(value, BaseModel):
        held |= {"extra": value.model_extra, "private": value.__pydantic_private__}
        rest = sorted(value.model_fields_set)
    elif dataclasses.is_dataclass(value):
        held |= {f.name: getattr(value, f.name, "absent") for f in dataclasses.fields(value)}
        rest = None
    elif isinstance(value, dict):
        rest = [getattr(value, "default_factory", None), *map(portrait, value.items())]
    elif isinstance(value, list | tuple | deque):
        rest = [getattr(value, "maxlen", None), *map(portrait, value)]
    elif isinstance(value, set | frozenset):
        rest = sorted(map(portrait, value), key=repr)
    elif isinstance(value, datetime | time):
        rest = [value.isoformat(), value.fold, type(value.tzinfo), value.tzname()]
    else:
        rest = repr(value)
    return [type(value), rest, {name: portrait(held[name]) for name in sorted(held)}]


async def relay(platform, form, value):
    """A run in which one step returns the value and another takes it, and what that one got."""
    got = []
    make = step("make", [], form, lambda: value, output="made")
    take = aim(
        "take", {"made": Annotated[form, Named("made")]}, bool, lambda made: not got.append(made)
    )
    return await platform.run(Agent("Relay", [make, take])), got


async def assert_arrives(platform, form, value):
    """The next step gets the value exactly, and so does a later reader of the journal."""
    before = portrait(value)
    run, got = await relay(platform, form, value)
    assert run.status is Status.COMPLETED, run.explain()
    assert portrait(got[0]) == before
    assert portrait(run.get("made")) == before
    assert portrait(value) == before
    return record_of(run)


def record_of(run):
    return next(e.data["values"][0] for e in run.events if e.kind == "step_finished")
