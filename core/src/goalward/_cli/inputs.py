"""Reads TEXT and `--input` into typed values."""

import json
import re
import shlex
from decimal import Decimal
from enum import EnumType
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from goalward._cli.input_files import read_json, read_text
from goalward._cli.output import say
from goalward._declarations.blueprint import Blueprint, Need
from goalward._declarations.codec import BadValue, adapter, describe
from goalward._declarations.differences import spell_path
from goalward._declarations.errors import GoalwardError, NotFound
from goalward._declarations.forms import runtime_class
from goalward._declarations.incoming import check_incoming
from goalward._declarations.targets import find_target, starting_inputs
from goalward._declarations.type_names import label
from goalward._declarations.values import input_form
from goalward._declarations.vocabulary import UserInput

_UNDECODED = re.compile("[\udc80-\udcff]")
_QUOTED = re.compile(r'"([^"\\]|\\.)*"')


def read_inputs(
    blueprint: Blueprint, text: str | None, entries: list[str] | None, goal: str | None = None
) -> list[object]:
    """The inputs for a run, as `Platform.run` takes them."""
    if any(_UNDECODED.search(argument) for argument in [text or "", *(entries or ())]):
        raise GoalwardError("An argument is not UTF-8 text. Set the terminal or script to UTF-8.")
    inputs: list[object] = []
    if text is not None:
        if blueprint.types.name(UserInput) not in blueprint.readers:
            raise GoalwardError(f"{blueprint.name} takes no text. {how_to_give(blueprint, goal)}")
        check_incoming(text, "The text")
        inputs.append(text)
    for entry in entries or ():
        if entry.startswith("@"):
            inputs += _several(blueprint, entry)
        else:
            inputs.append(_pair(blueprint, entry, goal))
    return inputs


def how_to_give(blueprint: Blueprint, goal: str | None) -> str:
    """The arguments that supply what a goal starts from."""
    target = find_target(blueprint, goal)
    needs = [n for n in starting_inputs(blueprint, target) if n.required] if target.steps else []
    return f"Start it with: {' '.join(map(_example, needs))}" if needs else "It needs no input."


def example_arguments(needs: list[Need]) -> list[str]:
    """The arguments that supply some values, with placeholders."""
    text = ["some text" for need in needs if need.form is UserInput]
    pairs = (_example_pair(need) for need in needs if need.form is not UserInput)
    return [*text[:1], *(word for pair in pairs for word in ("--input", pair))]


def read_value(form: Any, source: str, what: str, *, exact: bool = False) -> Any:
    """A value of a type, from JSON, `@file`, or bare text where that is unambiguous.

    An unknown field is a warning or, if `exact`, an error.
    """
    cls = runtime_class(form)
    if cls is str:
        return _checked(form, _text(source, what), what)
    if cls is UserInput and not source.lstrip().startswith("{"):
        return _checked(form, _text(source, what), what, exact=exact)
    if source.lstrip().startswith(("{", "[", '"', "@", "'")) or source in ("true", "false", "null"):
        return _checked(form, read_json(source, what), what, exact=exact)
    # A number, date or enum member needs no quotes, and as text a decimal keeps every digit.
    try:
        return _checked(form, source, what)
    except BadValue:
        raise
    except GoalwardError as error:
        if isinstance(cls, EnumType) and source in cls.__members__:
            return cls[source]
        if source.lower().endswith(".json"):
            raise GoalwardError(f"{error} To read a file, write @{source}.") from None
        if not source.lstrip("-").replace(".", "", 1).isdecimal():
            raise
        return _checked(form, read_json(source, what), what)


def validate(form: Any, data: Any, what: str, extra: Literal["forbid"] | None = None) -> Any:
    """The value that `read_json`'s data stands for. Raises `ValidationError` or `BadValue`."""
    check_incoming(data, what)
    rounded = adapter(form).validate_json(json.dumps(data, default=float))
    check_incoming(data, what, rounded)
    dumped = adapter(form).dump_python(rounded, by_alias=True, warnings=False)
    text = json.dumps(_with_exact_numbers(data, dumped), default=float)
    return adapter(form).validate_json(text, extra=extra)


def _several(blueprint: Blueprint, source: str) -> list[dict[Any, Any]]:
    table = read_json(source, "The input")
    cure = f"For one value, write --input Type={source}."
    if not isinstance(table, dict):
        raise GoalwardError(
            f'{source[1:]} must hold an object of inputs, like {{"Type": {{…}}}}. {cure}'
        )
    try:
        return [_typed(blueprint, key, data) for key, data in table.items()]
    except NotFound as error:
        raise NotFound(f"{error} {cure}") from None


def _pair(blueprint: Blueprint, entry: str, goal: str | None) -> dict[Any, Any]:
    key, equals, source = entry.partition("=")
    if not equals:
        raise GoalwardError(
            f"--input takes KEY=VALUE or @file, not {entry}. {how_to_give(blueprint, goal)}"
        )
    form, name = input_form(blueprint, key.strip())
    return {name or form: read_value(form, source, f"The input {key.strip()}")}


def _text(source: str, what: str) -> str:
    if source.startswith("@") and not source.lower().endswith(".json"):
        return read_text(Path(source[1:]))
    is_quoted = _QUOTED.fullmatch(source)
    text: str = read_json(source, what) if is_quoted or source.startswith("@") else source
    return text


def _typed(blueprint: Blueprint, key: str, data: Any) -> dict[Any, Any]:
    form, name = input_form(blueprint, key)
    return {name or form: _checked(form, data, f"The input {key}")}


def _checked(form: Any, data: Any, what: str, *, exact: bool = False) -> Any:
    if form is UserInput and isinstance(data, str):
        data = {"content": data}
    try:
        value = validate(form, data, what)
    except ValidationError as error:
        raise GoalwardError(
            f"{what} is not valid: {describe(error)}.{_cure(form, error)}"
        ) from None
    if not getattr(value, "model_extra", None):
        try:
            validate(form, data, what, extra="forbid")
        except ValidationError as error:
            unknown = ", ".join(spell_path(problem["loc"]) for problem in error.errors())
            if exact:
                raise GoalwardError(
                    f"{what} has no field {unknown}. Correct or remove it."
                ) from None
            say(f"warning: {what.removeprefix('The input ')} has no field {unknown}.")
    return value


def _with_exact_numbers(data: Any, validated: Any) -> Any:
    """Pydantic reads a JSON number through a float, which would round a decimal or a large int."""
    if isinstance(data, dict) and isinstance(validated, dict):
        return {key: _with_exact_numbers(part, validated.get(key)) for key, part in data.items()}
    if isinstance(data, list) and isinstance(validated, list | tuple):
        is_aligned = len(data) == len(validated)
        return list(map(_with_exact_numbers, data, validated)) if is_aligned else data
    if isinstance(data, Decimal) and type(validated) is int:
        return int(data) if data == int(data) else str(data)
    return str(data) if isinstance(data, Decimal) and isinstance(validated, Decimal) else data


def _cure(form: Any, error: ValidationError) -> str:
    problems = error.errors()
    if any(re.fullmatch("date.*_(parsing|inexact)", problem["type"]) for problem in problems):
        return " Write a date as YYYY-MM-DD."
    is_misshapen = any(not problem["loc"] or problem["type"] == "missing" for problem in problems)
    return f" Write it as {shape}." if is_misshapen and (shape := _shape(form)) else ""


def _example(need: Need) -> str:
    if need.form is UserInput:
        return '"some text"'
    return "--input " + shlex.quote(_example_pair(need))


def _example_pair(need: Need) -> str:
    return f"{label(need.keys[0])}={_shape(need.form) or '…'}"


def _shape(form: Any) -> str | None:
    fields = getattr(form, "model_fields", None) or getattr(form, "__dataclass_fields__", None)
    return "{" + ", ".join(f'"{field}": …' for field in fields) + "}" if fields else None
