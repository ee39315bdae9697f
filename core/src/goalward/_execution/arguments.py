"""Turns blackboard values back into objects. Each reader gets copies of its own."""

from typing import Any

from goalward._declarations.blueprint import Call
from goalward._declarations.codec import decode
from goalward._declarations.type_names import TypeNames, keys_for, name_key
from goalward._declarations.values import Spare
from goalward._journal.payloads import Inputs
from goalward._kernel.board import Board
from goalward._kernel.state import RunState


def arguments_for(
    call: Call, inputs: Inputs, board: Board, types: TypeNames, spare: Spare | None = None
) -> dict[str, Any]:
    """The values of a function's parameters, but for `Ai`, `Context` and those left to default."""
    arguments: dict[str, Any] = {}
    for need in call.needs:
        ids = inputs.get(need.parameter)
        if ids and need.gathers:
            arguments[need.parameter] = [decode(board.values[id].record, types) for id in ids]
        elif ids and spare and spare[0] is board.values[ids[0]].record:
            arguments[need.parameter], spare = spare[1], None
        elif ids:
            arguments[need.parameter] = decode(board.values[ids[0]].record, types)
        elif not need.has_default:
            arguments[need.parameter] = None
    return arguments


def newest(board: Board, key: Any, types: TypeNames) -> Any:
    """The newest fresh value of a name or type, or `None`."""
    if isinstance(key, str):
        found = board.matching((name_key(key),)) or board.matching((key,))
    else:
        found = board.matching(keys_for(key, types))
    return decode(found[-1].record, types) if found else None


def returned(board: Board, ids: Any, is_tuple: bool, types: TypeNames) -> Any:
    """What a step returned: a value, a tuple of them, or `None`."""
    values = tuple(id and decode(board.values[id].record, types) for id in ids)
    return values if is_tuple else next(iter(values), None)


def result_of(run: RunState, types: TypeNames) -> Any:
    """The result of a completed run."""
    assert run.stop
    result = run.stop["result"]
    return returned(run.board, result["values"], result["tuple"], types)
