"""Fills in a form on a terminal, field by field, from its JSON Schema."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from pydantic import ValidationError

from goalward._cli.input_files import read_json
from goalward._cli.inputs import validate
from goalward._cli.output import harmless, say
from goalward._declarations.codec import BadValue, describe
from goalward._declarations.differences import spell_path
from goalward._declarations.errors import GoalwardError
from goalward._journal.events import Data
from goalward._tools.flat_forms import flat_form

DECLINE = ":decline"
VERDICTS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}

_WHAT = "That"

_Path: TypeAlias = tuple[str | int, ...]
_Put: TypeAlias = Callable[[Any], None]


class Refused(Exception):
    """The person declines the question."""


def read_line(prompt: str) -> str:
    """What the person types. Raises `EOFError` at the end of input."""
    while True:
        print(harmless(prompt), end=" ", file=sys.stderr, flush=True)
        typed = sys.stdin.buffer.readline()
        if not typed.endswith(b"\n"):
            raise EOFError
        try:
            line = typed.decode(sys.stdin.encoding).strip()
        except UnicodeDecodeError:
            say(f"That is not {sys.stdin.encoding} text. Type it again.")
            continue
        if line == DECLINE:
            raise Refused
        return line


def read_verdict(prompt: str) -> bool:
    """Yes or no. There is no default, so a stray Enter approves nothing."""
    while (line := read_line(f"{prompt} [yes/no]").lower()) not in VERDICTS:
        say("Type yes or no.")
    return VERDICTS[line]


def _wants(prompt: str) -> bool:
    """Whether to fill in an optional part. Enter leaves it as it is."""
    while (line := read_line(f"{prompt} [yes/no]").lower() or "no") not in VERDICTS:
        say("Type yes or no.")
    return VERDICTS[line]


def template(schema: Data) -> str:
    """A form's required fields, with `…` for each value, so it fails until filled."""

    def sketch(part: Data, depth: int) -> str:
        part = _resolved(part, schema)
        if "properties" not in part or depth > 3:
            return "[…]" if "items" in part else "…"
        fields = (
            f"{json.dumps(name, ensure_ascii=False)}: {sketch(part['properties'][name], depth + 1)}"
            for name in part.get("required", ())
        )
        return "{" + ", ".join(fields) + "}"

    return sketch(schema, 0)


class Form:
    """The schema says what to ask. The type itself, with its validators, says what is valid."""

    def __init__(self, schema: Data, form: Any) -> None:
        # A question that `ctx.ask` put has no type of its own.
        is_flat = form is dict and "properties" in schema
        self._schema, self._form = schema, flat_form(schema) if is_flat else form
        self._data: Any = None

    def fill(self) -> Any:
        """A valid value of the form's type."""
        say(f"Enter keeps a [default]. Type {DECLINE} to decline.")
        while True:
            self._ask(self._schema, (), lambda data: setattr(self, "_data", data), required=True)
            try:
                return validate(self._form, self._data, _WHAT)
            except BadValue as error:
                say(f"{error} Fill it in again.")
            except ValidationError as error:
                say(f"That is not valid: {describe(error)}. Fill it in again.")

    def _ask(self, schema: Data, path: _Path, put: _Put, *, required: bool) -> None:
        schema = _resolved(schema, self._schema)
        options = self._options(schema)
        shapes = [option for option in options if option.get("type") != "null"]
        is_nullable, label = len(shapes) < len(options), spell_path(path) or "value"
        if schema.get("description"):
            say(schema["description"])
        if "const" in schema:
            put(schema["const"])
        elif not any("properties" in shape or "items" in shape for shape in shapes):
            self._ask_for_line(schema, path, put, required=required)
        elif (is_nullable or not required) and not _wants(f"Give {label}{_default(schema)}?"):
            if required:
                put(None)
        else:
            self._ask_for_parts(self._choose(shapes, label), path, put)

    def _ask_for_parts(self, shape: Data, path: _Path, put: _Put) -> None:
        while True:
            if "properties" in shape:
                self._ask_for_fields(shape, path, put)
            elif "items" in shape:
                self._ask_for_items(shape["items"], path, put)
            else:
                self._ask_for_line(shape, path, put, required=True)
            if not path or not self._complain(path):
                return

    def _ask_for_fields(self, shape: Data, path: _Path, put: _Put) -> None:
        fields: Data = {}
        put(fields)
        for name, part in shape["properties"].items():
            required = name in shape.get("required", ())
            self._ask(part, (*path, name), _setter(fields, name), required=required)

    def _ask_for_items(self, schema: Data, path: _Path, put: _Put) -> None:
        items: list[Any] = []
        put(items)
        has_parts = any("properties" in o or "items" in o for o in self._options(schema))
        while True:
            at = len(items)
            if has_parts:
                if not read_verdict(f"Add an item to {spell_path(path) or 'the list'}?"):
                    return
                self._ask(schema, (*path, at), _setter(items, at), required=True)
            elif not self._ask_for_line(schema, (*path, at), _setter(items, at), required=False):
                del items[at:]
                return

    def _ask_for_line(self, schema: Data, path: _Path, put: _Put, *, required: bool) -> bool:
        """Whether a value was typed."""
        options = self._options(schema)
        is_item = bool(path) and isinstance(path[-1], int) and not required
        ending = " [Enter ends the list]" if is_item else _default(schema)
        ending = ending or " [optional]" * (not required)
        kinds = " or ".join(dict.fromkeys(filter(None, map(_kind, options))))
        while True:
            line = read_line(f"{spell_path(path) or 'value'} ({kinds}){ending}:")
            if not line and not required:
                put(_NOTHING)
                return False
            if not line and not any(option.get("type") == "null" for option in options):
                say("This needs a value.")
                continue
            put(_parsed(line, options) if line else None)
            if not self._complain(path):
                return True

    def _choose(self, shapes: list[Data], label: str) -> Data:
        named = {shape.get("title") or _kind(shape): shape for shape in shapes}
        choices = {name.lower(): shape for name, shape in named.items()}
        while len(choices) > 1:
            if (line := read_line(f"Kind of {label} ({', '.join(named)}):").lower()) in choices:
                return choices[line]
            say("Type one of those.")
        return shapes[0]

    def _complain(self, path: _Path) -> bool:
        """Say what is wrong at a path, if anything. Later fields are still missing."""
        try:
            # A validator may trip over a form that is half filled. It runs again at the end.
            with suppress(LookupError, AttributeError, TypeError):
                validate(self._form, self._data, _WHAT)
        except BadValue as error:
            say(str(error))
            return True
        except ValidationError as error:
            problems = [p["msg"] for p in error.errors() if p["loc"][: len(path)] == path]
            if problems:
                say(f"{problems[0]}.")
                return True
        return False

    def _options(self, schema: Data) -> list[Data]:
        schema = _resolved(schema, self._schema)
        parts = schema.get("anyOf") or schema.get("oneOf")
        return [option for part in parts for option in self._options(part)] if parts else [schema]


_NOTHING = object()


def _setter(container: Any, key: str | int) -> _Put:
    def put(value: Any) -> None:
        if isinstance(key, int):
            container[key:] = [] if value is _NOTHING else [value]
        elif value is _NOTHING:
            container.pop(key, None)
        else:
            container[key] = value

    return put


def _resolved(part: Data, schema: Data) -> Data:
    if "$ref" not in part:
        return part
    definition: Data = schema["$defs"][part["$ref"].rpartition("/")[2]]
    return definition | {key: value for key, value in part.items() if key != "$ref"}


def _default(schema: Data) -> str:
    has_one = schema.get("default") is not None
    return f" [{json.dumps(schema['default'], ensure_ascii=False)}]" if has_one else ""


def _choices(option: Data) -> list[Any]:
    return [option["const"]] if "const" in option else list(option.get("enum", ()))


def _kind(option: Data) -> str:
    if choices := _choices(option):
        return ", ".join(map(str, choices))
    kinds = {"string": "text", "integer": "whole number", "number": "number", "boolean": "yes/no"}
    kind = str(option.get("type"))
    return "" if kind == "null" else option.get("format") or kinds.get(kind, "JSON")


def _parsed(line: str, options: list[Data]) -> Any:
    choices = [choice for option in options for choice in _choices(option)]
    for fold in (str, str.lower):
        for choice in choices:
            if fold(str(choice)) == fold(line):
                return choice
    kinds = {option.get("type") for option in options}
    if "boolean" in kinds and line.lower() in VERDICTS:
        return VERDICTS[line.lower()]
    is_empty = line == '""' or (line == "null" and "null" in kinds)
    if kinds <= {"string", "null"} and not is_empty:
        return line
    try:
        return read_json(f" {line}", "The value")  # The space keeps an @ from naming a file.
    except GoalwardError:
        return line
