"""Results that replace a value that they derive from, and what that makes stale."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from goalward._declarations.blueprint import Action, Blueprint, Product
from goalward._declarations.type_names import name_key
from goalward._declarations.values import Record
from goalward._journal.payloads import Inputs
from goalward._kernel.board import Board, Value, ids_in
from goalward._kernel.state import RunState

_Reading: TypeAlias = tuple[tuple[str, ...], Value]
"""A value, and the keys of the parameter that read it."""


def ancestors(
    board: Board, blueprint: Blueprint, step: str, inputs: Inputs, *, through_all: bool = False
) -> Iterator[_Reading]:
    """Each fresh value that some inputs are or derive from, with the keys that it was read by."""
    pending, seen = [(step, inputs)], set()
    while pending:
        for keys, value in _nearest_fresh(board, blueprint, *pending.pop(), through_all):
            yield keys, value
            if value.step and value.id not in seen:
                seen.add(value.id)
                pending.append((value.step, value.inputs))


def _nearest_fresh(
    board: Board, blueprint: Blueprint, step: str, inputs: Inputs, through_all: bool
) -> Iterator[_Reading]:
    """The fresh values among some inputs, and those that the retired ones lead back to."""
    for keys, value in _readings(board, blueprint, step, inputs, through_all):
        if value.id not in board.retired:
            yield keys, value
        elif value.step:
            yield from _behind(board, blueprint, value, through_all)


def _behind(board: Board, blueprint: Blueprint, start: Value, through_all: bool) -> list[_Reading]:
    """It is remembered, or each round of a loop would walk back through all the earlier ones."""
    found: dict[tuple[tuple[str, ...], str], _Reading] = {}
    pending, seen = [start], {start.id}
    while pending:
        retired = pending.pop()
        readings = board.shortcuts.get((retired.id, through_all))
        if readings is None:
            readings = _readings(board, blueprint, retired.step or "", retired.inputs, through_all)
        for keys, value in readings:
            if value.id not in board.retired:
                found[keys, value.id] = keys, value
            elif value.id not in seen:
                seen.add(value.id)
                pending.append(value)
    board.shortcuts[start.id, through_all] = nearest = list(found.values())
    return nearest


def _readings(
    board: Board, blueprint: Blueprint, step: str, inputs: Inputs, through_all: bool
) -> Iterator[_Reading]:
    for need in blueprint.steps[step].call.needs if step in blueprint.steps else ():
        for id in inputs.get(need.parameter, ()) if through_all or not need.gathers else ():
            if (value := board.values[id]).order:
                yield need.keys, value


def replaced_by(
    board: Board, blueprint: Blueprint, step: Action, inputs: Inputs, products: Iterable[Product]
) -> set[str]:
    """The ids of the values that some results of a step replace: by name, or else by type."""
    slots = {product.slot for product in products if product.slot in board.fresh}
    if not slots:
        return set()
    return {
        value.id
        for keys, value in ancestors(board, blueprint, step.name, inputs)
        if not slots.isdisjoint(_slots_of(value, keys))
    }


def replaced_by_inputs(board: Board, blueprint: Blueprint, records: list[Record]) -> set[str]:
    """The ids of the values that inputs to `resume` replace. What only `All` reads is added to."""
    replaced = set()
    for record in records:
        name = record.get("name")
        keys = [name_key(name)] if name else record["keys"]
        read = [key for key in keys if any(not n.gathers for n in blueprint.readers.get(key, ()))]
        rivals = board.fresh.get(read[0], ()) if read else ()
        replaced.update([v.id for v in rivals if v.record.get("name") == name][-1:])
    return replaced


def made_stale(board: Board, replaced: set[str]) -> list[str]:
    """The ids of the fresh values and flags that derive from replaced ones."""
    derived = board.derived_from(replaced)
    return [id for id in derived if id not in board.retired and id not in replaced]


def would_upset(
    run: RunState, blueprint: Blueprint, step: Action, inputs: Inputs, reader: str, read: Inputs
) -> bool:
    """Whether a step may replace, or make stale, what another one reads or relies on."""
    replaced = replaced_by(run.board, blueprint, step, inputs, step.products)
    if not replaced:
        return False
    doomed = replaced.union(run.board.derived_from(replaced))
    relied_on = (run.board.fresh.get(key, ())[-1:] for key in blueprint.reads.get(reader, ()))
    return not doomed.isdisjoint([*ids_in(read), *(v.id for found in relied_on for v in found)])


def _slots_of(value: Value, read_by: tuple[str, ...]) -> set[str]:
    if name := value.record.get("name"):
        return {name_key(name)}
    return {value.record["type"], *(key for key in read_by if key in value.keys)}
