"""The inputs that a run is given, of which none may be lost behind another."""

from collections.abc import Iterable

from goalward._declarations.blueprint import Blueprint
from goalward._declarations.errors import GoalwardError
from goalward._declarations.type_names import is_name_key, label, name_key
from goalward._declarations.values import Record, input_records


def run_inputs(blueprint: Blueprint, inputs: Iterable[object]) -> list[Record]:
    """The records of a caller's inputs."""
    return told_apart(blueprint, input_records(blueprint, inputs))


def told_apart(blueprint: Blueprint, records: list[Record]) -> list[Record]:
    """Some inputs, in an order in which each can be read. Raises if there is no such order."""
    if len(records) < 2 or not _first_hidden(blueprint, records):
        return records
    # A parameter takes the last value that fits, so those that have a name or a subclass go first.
    ordered = sorted(records, key=lambda record: ("name" not in record, -len(record["keys"])))
    if hidden := _first_hidden(blueprint, ordered):
        raise GoalwardError(_refusal(blueprint, *hidden))
    return ordered


def _first_hidden(blueprint: Blueprint, records: list[Record]) -> tuple[Record, str] | None:
    """An input that every parameter would pass over for a later one, and the key they share."""
    readers, later = blueprint.readers, set[str]()
    for record in reversed(records):
        read = [key for key in record["keys"] if key in readers]
        keys = [name_key(record["name"])] if "name" in record else read or [record["type"]]
        is_gathered = any(need.gathers for key in read for need in readers[key])
        if not is_gathered and later.issuperset(keys):
            return record, keys[0]
        later.update(record["keys"])
    return None


def _refusal(blueprint: Blueprint, record: Record, key: str) -> str:
    if is_name_key(key):
        return f"{blueprint.name} is given two values named {label(key)}. Give it one."
    names = [
        label(name)
        for name, needs in blueprint.readers.items()
        if is_name_key(name) and blueprint.types.name(needs[0].form) in record["keys"]
    ]
    example = ", ".join(f'"{name}": …' for name in names[:2])
    cure = f"Name them, as in {{{example}}}" if names else f"Give it one, or take All[{key}]"
    return f"{blueprint.name} is given two values of {key}, and no step would get both. {cure}."
