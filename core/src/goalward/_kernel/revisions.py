"""Results that replace a value that they derive from, and what that makes stale."""

from collections.abc import Iterable, Iterator

from goalward._declarations.blueprint import Action, Blueprint, Product
from goalward._declarations.type_names import name_key
from goalward._declarations.values import Record
from goalward._kernel.board import Board, Inputs, Value, ids_in
from goalward._kernel.state import RunState


def ancestors(
    board: Board, blueprint: Blueprint, step: str, inputs: Inputs, *, through_all: bool = False
) -> Iterator[tuple[tuple[str, ...], Value]]:
    """Each fresh value that some inputs are or derive from, with the keys that it was read by."""
    pending, seen = [(step, inputs)], set()
    while pending:
        name, bound = pending.pop()
        reader = blueprint.steps.get(name)
        for need in reader.call.needs if reader else ():
            for id in bound.get(need.parameter, ()) if through_all or not need.gathers else ():
                value = board.values[id]
                if value.order and id not in board.retired:
                    yield need.keys, value
                if value.step and id not in seen:
                    seen.add(id)
                    pending.append((value.step, value.inputs))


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
