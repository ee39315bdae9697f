"""What the kernel needs to know of an agent, as JSON.

A keeper has none of the user's code. It is sent this with a decision, so it replays alike however
that code has changed since.
"""

from functools import lru_cache
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import from_json, to_json

from goalward._declarations.blueprint import (
    Action,
    Blueprint,
    Branch,
    Call,
    Condition,
    Need,
    Product,
)
from goalward._declarations.options import Claim, Options
from goalward._declarations.type_names import TypeNames
from goalward._journal.events import Data
from goalward._kernel.state import Setup

_WRITTEN: WeakKeyDictionary[Blueprint, Data] = WeakKeyDictionary()


def signatures_of(setup: Setup) -> str:
    """The setup, less its functions and types."""
    blueprint = setup.blueprint
    if blueprint not in _WRITTEN:
        _WRITTEN[blueprint] = {
            "name": blueprint.name,
            "steps": {name: _step_data(step) for name, step in blueprint.steps.items()},
            "conditions": {name: _needs_data(c.call) for name, c in blueprint.conditions.items()},
        }
    return to_json([_WRITTEN[blueprint], setup.unavailable, setup.concurrency]).decode()


@lru_cache(maxsize=64)
def digest_of(signatures: str) -> str:
    """A short name for it."""
    return sha256(signatures.encode()).hexdigest()[:16]


@lru_cache(maxsize=64)
def setup_from(signatures: str) -> Setup:
    """A setup that the kernel can use, and nothing can run."""
    agent, unavailable, concurrency = from_json(signatures)
    steps = {name: _step(name, data) for name, data in agent["steps"].items()}
    tests = {name: Condition(name, _call(needs)) for name, needs in agent["conditions"].items()}
    is_old = not any("effects" in data for data in agent["steps"].values())
    blueprint = Blueprint(agent["name"], "", steps, tests, TypeNames())
    return Setup(blueprint, unavailable, concurrency, waits_hold_slots=is_old)


def _step_data(step: Action) -> Data:
    amounts = (amount for amount in (step.cost, step.value) if isinstance(amount, Call))
    return {
        "needs": _needs_data(step.call),
        "priced_by": [need for amount in amounts for need in _needs_data(amount)],
        "sources": {parameter: _need_data(need) for parameter, need in step.sources.items()},
        "brief": step.brief and _need_data(step.brief),
        "branches": [[(p.keys, p.name) for p in branch.products] for branch in step.branches],
        "pre": step.options.pre,
        "post": step.options.post,
        "max_runs": step.options.max_runs,
        "is_goal": step.is_goal,
        "needs_ai": step.call.needs_ai,
        "effects": [step.is_read_only, step.options.has_guard, step.may_commit],
        "has_undo": step.undo is not None,
    }


def _step(name: str, data: Data) -> Action:
    pre, post = (tuple(Claim(*claim) for claim in data[part]) for part in ("pre", "post"))
    products = ((Product(None, tuple(keys), own) for keys, own in b) for b in data["branches"])
    # The first release had no rules for effects, and so treated every step as read-only.
    is_read_only, has_guard, may_commit = data.get("effects", (True, False, False))
    return Action(
        name,
        "",
        _call(data["needs"], needs_ai=data["needs_ai"]),
        Options(pre=pre, post=post, max_runs=data["max_runs"], at_most_once=has_guard),
        tuple(Branch(tuple(places)) for places in products),
        is_goal=data["is_goal"],
        cost=_call(data["priced_by"]),
        brief=data["brief"] and _need(data["brief"]),
        sources={parameter: _need(need) for parameter, need in data["sources"].items()},
        is_read_only=is_read_only,
        may_commit=may_commit,
        undo=_call([]) if data.get("has_undo") else None,
    )


def _needs_data(call: Call) -> list[Any]:
    return [_need_data(need) for need in call.needs]


def _need_data(need: Need) -> list[Any]:
    return [need.parameter, need.keys, need.required, need.gathers, need.needs_all]


def _call(needs: list[Any], *, needs_ai: bool = False) -> Call:
    return Call(tuple, tuple(map(_need, needs)), needs_ai=needs_ai)


def _need(data: list[Any]) -> Need:
    parameter, keys, required, gathers, *more = data
    return Need(parameter, tuple(keys), None, None, required, gathers, needs_all=any(more))
