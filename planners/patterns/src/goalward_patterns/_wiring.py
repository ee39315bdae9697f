"""Which steps feed which, and the order that they were declared in."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from operator import attrgetter

from goalward.planning import Outline, Signature


def downstream(outline: Outline, steps: Iterable[str]) -> set[str]:
    """The steps that read what some steps give, directly or not."""
    return _closure(outline, steps, "gives", "reads")


def upstream(outline: Outline, steps: Iterable[str]) -> set[str]:
    """The steps that give what some steps read, directly or not."""
    return _closure(outline, steps, "reads", "gives")


@lru_cache(maxsize=256)
def in_order(outline: Outline) -> tuple[str, ...]:
    """The steps as declared, less those that serve only goals that the caller didn't ask for.

    Subagents are declared apart from functions. They keep their own order, and go in before the
    first function that reads what only they have given, or else before the first goal.
    """
    other_goals = {name for name, s in outline.steps.items() if s.is_goal} - set(outline.goals)
    wanted = upstream(outline, outline.goals).union(outline.goals)
    unwanted = upstream(outline, other_goals).union(other_goals) - wanted
    steps = [step for name, step in outline.steps.items() if name not in unwanted]
    subagents, order = [step for step in steps if step.is_subagent], list[Signature]()
    for function in (step for step in steps if not step.is_subagent):
        due = len(subagents) if function.is_goal else _last_feeder(subagents, function, order)
        order += [*subagents[:due], function]
        del subagents[:due]
    return tuple(step.name for step in order + subagents)


def ordered(outline: Outline, steps: Iterable[str]) -> list[str]:
    """Those of some steps that are in `in_order`, in that order."""
    places = places_in(in_order(outline))
    return sorted(filter(places.__contains__, steps), key=places.__getitem__)


@lru_cache(maxsize=256)
def places_in(steps: tuple[str, ...]) -> dict[str, int]:
    """The position of each of some steps."""
    return {name: place for place, name in enumerate(steps)}


@lru_cache(maxsize=256)
def actions_of(outline: Outline) -> tuple[str, ...]:
    """The steps that are not goals, in order."""
    return tuple(name for name in in_order(outline) if not outline.steps[name].is_goal)


def name_in(claim: str) -> str:
    """The condition or flag that `"name"` or `"not name"` is about."""
    return claim.rsplit(maxsplit=1)[-1]


def reads_of(outline: Outline, claim: str) -> frozenset[str]:
    """The keys that `"name"` or `"not name"` depends on."""
    name = name_in(claim)
    return outline.conditions.get(name) or outline.flags[name]


def gives_of(outline: Outline, steps: Iterable[str]) -> frozenset[str]:
    """The keys that any of some steps gives."""
    return _gives_of(outline, tuple(steps))


@lru_cache(maxsize=256)
def _gives_of(outline: Outline, steps: tuple[str, ...]) -> frozenset[str]:
    return frozenset[str]().union(*(outline.steps[name].gives for name in steps))


def goal_conditions(outline: Outline, members: Collection[str]) -> list[str]:
    """What the only goal waits for, of the conditions that some steps can change."""
    if len(outline.goals) != 1:
        return []
    pre = outline.steps[outline.goals[0]].pre
    changed = gives_of(outline, members) if pre else frozenset()
    return [claim for claim in pre if not changed.isdisjoint(reads_of(outline, claim))]


def taken_singly(step: Signature) -> frozenset[str]:
    """The keys that a step's parameters take, other than through `All`."""
    return frozenset[str]().union(*(p.keys for p in step.parameters if not p.gathers))


def gathered(step: Signature) -> frozenset[str]:
    """The keys that a step takes through `All`."""
    return frozenset[str]().union(*(p.keys for p in step.parameters if p.gathers))


def _last_feeder(subagents: list[Signature], function: Signature, before: list[Signature]) -> int:
    """How many of the subagents a function has to wait for."""
    if not subagents:
        return 0
    lacking = function.reads.difference(*(step.gives for step in before)) | gathered(function)
    feeders = (at for at, agent in enumerate(subagents, 1) if not lacking.isdisjoint(agent.gives))
    return max(feeders, default=0)


@lru_cache(maxsize=256)
def steps_by_key(outline: Outline, side: str) -> dict[str, list[str]]:
    """For each key, the steps that have it in their `"reads"`, or in their `"gives"`."""
    by_key: dict[str, list[str]] = {}
    for name, step in outline.steps.items():
        for key in getattr(step, side):
            by_key.setdefault(key, []).append(name)
    return by_key


def _closure(outline: Outline, steps: Iterable[str], out: str, into: str) -> set[str]:
    leaving, by_key = attrgetter(out), steps_by_key(outline, into)
    found, seen, pending = set[str](), set[str](), list(steps)
    while pending:
        for key in leaving(outline.steps[pending.pop()]) - seen:
            seen.add(key)
            new = [name for name in by_key.get(key, ()) if name not in found]
            found.update(new)
            pending += new
    return found
