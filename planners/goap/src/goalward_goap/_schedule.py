"""Works out which steps of a plan must wait for which, so that all others can overlap."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from operator import or_
from typing import TypeAlias

from goalward.planning import Operator, Plan, Problem
from goalward_goap._search.task import bits

Waits: TypeAlias = list[set[int]]
"""For each step of a plan, the positions of those that must finish before it starts."""


def scheduled(plan: Plan, problem: Problem) -> Plan:
    """The plan with its `after`, in an order that keeps to it."""
    steps = plan.operators
    givers = _givers(steps, problem.start)
    waits = _dependencies(steps, givers)
    _settle_what_is_newest(steps, waits)
    _put_irreversible_last(steps, waits, givers)
    _hold_back_guesses(steps, waits, problem.goal)
    order = _in_order(waits)
    place = {old: new for new, old in enumerate(order)}
    return Plan(
        [steps[old].name for old in order],
        plan.cost,
        plan.optimal,
        after=[sorted(place[earlier] for earlier in waits[old]) for old in order],
        operators=[steps[old] for old in order],
        irreversible=[new for new, old in enumerate(order) if steps[old].is_irreversible],
        outcomes=[steps[old].outcome for old in order] if any(s.guesses for s in steps) else (),
    )


def _givers(steps: Sequence[Operator], start: frozenset[str]) -> Waits:
    """For each step, those that first bring about what it needs."""
    giver: dict[str, int] = {}
    givers: Waits = []
    for position, step in enumerate(steps):
        givers.append({giver[fact] for fact in step.needs - start if fact in giver})
        for fact in step.adds:
            giver.setdefault(fact, position)
    return givers


def _dependencies(steps: Sequence[Operator], givers: Waits) -> Waits:
    """A step waits for what gives it a fact, and for what treats a removable fact differently."""
    contested = frozenset[str]().union(*(step.removes | step.forbids for step in steps))
    users: dict[str, list[tuple[int, str]]] = defaultdict(list)
    last_run: dict[str, int] = {}
    waits: Waits = []
    for position, step in enumerate(steps):
        waits.append(set(givers[position]))
        roles = {
            "needs": step.needs,
            "forbids": step.forbids,
            "adds": step.adds,
            "removes": step.removes,
        }
        for role, facts in roles.items():
            for fact in facts & contested:
                waits[-1].update(
                    at for at, other in users[fact] if other != role and at != position
                )
                users[fact].append((position, role))
        if step.name in last_run:
            waits[-1].add(last_run[step.name])
        last_run[step.name] = position
    return waits


def _settle_what_is_newest(steps: Sequence[Operator], waits: Waits) -> None:
    """Keep timing from deciding which value a step reads, or whether it gets an optional one."""
    writers: dict[str, list[int]] = defaultdict(list)
    for position, step in enumerate(steps):
        for fact in step.adds:
            writers[fact].append(position)
    for reader, step in enumerate(steps):
        for fact in sorted(step.reads):
            earlier = None
            for writer in writers[fact]:
                if writer == reader or writer in waits[reader]:
                    pass
                elif writer < reader or fact not in step.needs:
                    _wait(waits, reader, {writer})
                else:
                    _start_after(waits, writer, reader)
                if earlier is not None:
                    _start_after(waits, writer, earlier)
                earlier = writer


def _put_irreversible_last(steps: Sequence[Operator], waits: Waits, givers: Waits) -> None:
    """An irreversible step waits for every step of another kind that doesn't wait for it.

    Two of them can't each wait for what follows from the other, so the later one does.
    """
    final = {at for at, step in enumerate(steps) if step.is_irreversible}
    if not final:
        return
    awaited_by: Waits = [set() for _ in steps]
    for later, earlier in enumerate(waits):
        for position in earlier:
            awaited_by[position].add(later)
    for position in sorted(final, reverse=True):
        others = set(range(len(steps))) - final - _ancestors(awaited_by, {position})
        # Only givers are sure to have ended first, as a running step ends whatever it waits for.
        for other in others - _ancestors(givers, others | {position}):
            waits[position].add(other)
            awaited_by[other].add(position)


def _hold_back_guesses(steps: Sequence[Operator], waits: Waits, goal: frozenset[str]) -> None:
    """While outcomes are open, only the earliest of them start, with what must precede them.

    So a step that is sure waits for all that the first open step after it waits for. With none
    after it, it waits for them all. Sets of open steps are masks.
    """
    certain = frozenset[str]().union(*(step.adds - step.guesses for step in steps))
    hoped_for = goal.union(*(step.needs for step in steps)) - certain
    own = [(not hoped_for.isdisjoint(step.guesses)) << at for at, step in enumerate(steps)]
    if not any(own):
        return
    order, before = _in_order(waits), [0] * len(steps)
    for position in order:
        before[position] = reduce(or_, (before[at] | own[at] for at in waits[position]), 0)
    gates = [before[at] if own[at] else sum(own) for at in range(len(steps))]
    for position in reversed(order):
        for earlier in (at for at in waits[position] if not own[at]):
            gates[earlier] = min(gates[earlier], gates[position], key=int.bit_count)
    awaited = before.copy()
    for position in (at for at in order if not own[at]):
        implied = reduce(or_, (awaited[at] | own[at] for at in waits[position]), 0)
        missing = gates[position] & ~implied
        implied = reduce(or_, (before[at] for at in bits(missing)), implied)
        waits[position].update(bits(missing & ~implied))
        awaited[position] = implied | missing


def _start_after(waits: Waits, later: int, earlier: int) -> None:
    """Steps that come due together start in the plan's order, so sharing the waits is enough."""
    _wait(waits, later, waits[earlier] - waits[later] - {later})


def _wait(waits: Waits, step: int, others: set[int]) -> None:
    waits[step] |= {other for other in others if step not in _ancestors(waits, {other})}


def _ancestors(waits: Waits, steps: set[int]) -> set[int]:
    found: set[int] = set()
    pending = list(steps)
    while pending:
        new = waits[pending.pop()] - found
        found |= new
        pending += new
    return found


def _in_order(waits: Waits) -> list[int]:
    """The positions as they were, but for where a step now has to wait for a later one."""
    graph = TopologicalSorter(dict(enumerate(waits)))
    graph.prepare()
    order: list[int] = []
    ready: list[int] = []
    while graph.is_active():
        for position in graph.get_ready():
            heappush(ready, position)
        order.append(heappop(ready))
        graph.done(order[-1])
    return order
