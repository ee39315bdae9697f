"""Looks for a route on which one step starts although another has not finished.

It allows for more than any planner would count on, so that finding none is a proof: a condition may
come out either way, a flag may be cleared, and a result may be any loaded subclass of its type.
"""

from collections.abc import Iterable
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Blueprint, Branch, Product, Target
from goalward._declarations.forms import is_standard
from goalward._declarations.targets import starting_inputs
from goalward._declarations.type_names import flag_key, label


class Move(NamedTuple):
    """A step, and the way in which it returns."""

    step: Action
    branch: Branch

    def __str__(self) -> str:
        made = ", ".join(label(product.slot) for product in self.branch.products)
        claims = ", ".join(map(str, self.step.options.pre))
        return (
            self.step.name + (f" (if {claims})" if claims else "") + (f" → {made}" if made else "")
        )


def possible_inputs(blueprint: Blueprint, step: str) -> set[str]:
    """The keys that a caller may start any goal with, or has to supply for a step."""
    targets = (Target((name,)) for name in blueprint.goals.steps)
    needs = [need for target in targets for need in starting_inputs(blueprint, target)]
    if step not in (each.name for each in blueprint.routes(blueprint.goals.steps)):
        needs += starting_inputs(blueprint, Target((step,)))
    keys = {key for need in needs for key in need.keys}
    # Unless a goal lists its inputs, a caller may give any member of a union that no step makes.
    unlisted = (g for g in blueprint.goals.steps if blueprint.steps[g].options.inputs is None)
    read = (key for each in blueprint.routes(unlisted) for key in blueprint.reads[each.name])
    return keys | {
        key for key in read if key in blueprint.readers and key not in blueprint.producers
    }


def route_without(
    blueprint: Blueprint, absent: str | None, step: str, given: set[str]
) -> list[Move] | None:
    """The moves after which `step` can start, with `absent` failed or never run; or `None`."""
    others = (each for each in blueprint.steps.values() if each.name not in (absent, step))
    return _search(blueprint, others, [blueprint.steps[step]], given, frozenset())


def route_to_both(blueprint: Blueprint, ends: list[Action], given: set[str]) -> list[Move] | None:
    """The moves of one run in which each of some steps can start; or `None`."""
    # An undo lets a step, and those that used it, run again and take another branch.
    undoable = [step.name for step in blueprint.steps.values() if step.undo or step.subagent]
    again = frozenset(undoable).union(*map(blueprint.downstream, undoable))
    return _search(blueprint, blueprint.steps.values(), ends, given, again)


def _search(
    blueprint: Blueprint,
    usable: Iterable[Action],
    ends: list[Action],
    given: set[str],
    unlimited: frozenset[str],
) -> list[Move] | None:
    pending = [[Move(each, branch) for each in usable for branch in each.branches]]
    while pending:
        moves = pending.pop()
        if (route := _route(blueprint, moves, ends, given)) is None:
            continue
        steps = [move.step for move in route if move.step.name not in unlimited]
        overused = next((s for s in steps if steps.count(s) > s.options.max_runs), None)
        if overused is None:
            return route
        # The route takes more of one step's branches than it has runs. Try it without each.
        pending += ([m for m in moves if m != taken] for taken in route if taken.step is overused)
    return None


def _route(
    blueprint: Blueprint, moves: list[Move], ends: list[Action], given: set[str]
) -> list[Move] | None:
    maker: dict[str, Move | None] = dict.fromkeys(given)
    causes: dict[Move, list[Move]] = {}
    while None in (last := [_causes(blueprint, end, maker) for end in ends]):
        ready = ((m, _causes(blueprint, m.step, maker)) for m in moves if m not in causes)
        layer = {move: before for move, before in ready if before is not None}
        if not layer:
            return None
        causes |= layer
        for move in layer:
            maker |= {key: move for key in _keys_made(blueprint, move) if key not in maker}
    used = {move for before in last for move in before or ()}
    for move in reversed(causes):
        used.update(causes[move] if move in used else ())
    return [move for move in causes if move in used]


def _causes(blueprint: Blueprint, step: Action, maker: dict[str, Move | None]) -> list[Move] | None:
    """The moves that supply a step; `None` while something is missing."""
    wanted = [need.keys for need in blueprint.needs_of(step) if need.required]
    flags = (name for name, holds in step.options.pre if holds and name not in blueprint.conditions)
    found = []
    for keys in (*wanted, *((flag_key(name),) for name in flags)):
        makers = [maker[key] for key in keys if key in maker]
        if not makers:
            return None
        found.append(makers[0])
    return [move for move in found if move]


def _keys_made(blueprint: Blueprint, move: Move) -> Iterable[str]:
    yield from (flag_key(name) for name, holds in move.step.options.post if holds)
    for product in move.branch.products:
        yield from product.keys
        yield from (key for cls in _subclasses(product) for key in blueprint.types.keys(cls))


def _subclasses(product: Product) -> list[type]:
    found: list[type] = [product.form] * (
        isinstance(product.form, type) and not is_standard(product.form)
    )
    for cls in found:
        found += type.__subclasses__(cls)
    return found[1:]
