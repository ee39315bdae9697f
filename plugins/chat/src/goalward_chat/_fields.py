"""The fields of a type that a person fills in, read from its JSON Schema."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from goalward_chat._wording import Wording

Schema = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """One thing to ask for. `path` leads to it through nested objects."""

    path: tuple[str, ...]
    schema: Schema
    is_required: bool

    @property
    def name(self) -> str:
        """Its path as text."""
        return ".".join(self.path)

    @property
    def label(self) -> str:
        """What a person would call it."""
        return spoken(self.path[-1] if len(self.path) == 1 else " ".join(self.path))

    @property
    def options(self) -> list[Any]:
        """The values that it may have, if they can be listed."""
        return [o for form in _forms(self.schema) for o in _options_of(form)]

    def prompt(self, wording: Wording, *, is_plain: bool) -> str:
        """The field as it is asked for. With no model, it says how to type it."""
        text = str(self.schema.get("description") or self.label).partition("\n")[0].rstrip(".")
        text = text[0].lower() + text[1:] if text[1:2].islower() else text
        if options := [_spelt(option) for option in self.options]:
            is_numbered = is_plain and not any(option.isdecimal() for option in options)
            listed = [f"{n}. {o}" for n, o in enumerate(options, 1)] if is_numbered else options
            text = wording.one_of.format(field=text, options=" / ".join(listed))
        elif is_plain and self._is("array"):
            text = wording.several.format(field=text)
        return wording.optional.format(field=text) if is_plain and not self.is_required else text

    def read(self, text: str) -> Any:
        """What some typed text stands for. What doesn't fit is left for validation to refuse."""
        options = {_spelt(option).casefold(): option for option in self.options}
        if not any(map(str.isdecimal, options)):
            options |= {str(n): option for n, option in enumerate(self.options, 1)}
        if text.casefold() in options:
            return options[text.casefold()]
        if self._is("string"):
            return text
        if text.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                return json.loads(text)
        if self._is("array"):
            return [part.strip() for part in text.split(",") if part.strip()]
        return text

    def _is(self, kind: str) -> bool:
        return any(form.get("type") == kind for form in _forms(self.schema))


def fields_of(schema: Schema, path: tuple[str, ...] = ()) -> Iterator[Field]:
    """The fields of an object, with those of a required object in place of that object."""
    for name, inner in schema["properties"].items():
        is_required = name in schema.get("required", ())
        if is_required and inner.get("required"):
            yield from fields_of(inner, (*path, name))
        else:
            yield Field((*path, name), inner, is_required)


def inlined(schema: Schema) -> Schema:
    """A schema with each reference replaced by its target. Where it recurs, it allows anything."""

    def expand(part: Any, within: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [expand(each, within) for each in part]
        if not isinstance(part, dict):
            return part
        own = {k: expand(v, within) for k, v in part.items() if k not in ("$ref", "$defs")}
        if isinstance(part.get("discriminator"), dict) and "oneOf" in part:
            del own["discriminator"]  # Its mapping is made of references.
        if (name := str(part.get("$ref", "")).rpartition("/")[2]) and name not in within:
            return expand(schema["$defs"][name], (*within, name)) | own
        return own

    expanded: Schema = expand(schema, ())
    return expanded


def spoken(name: str) -> str:
    """A name from code as words: `order_id` and `OrderId` are both "order id"."""
    spaced = "".join(
        f" {letter}" if letter.isupper() and name[at - 1 : at].islower() else letter
        for at, letter in enumerate(name)
    )
    return spaced.replace("_", " ").strip().lower() or name


def _forms(schema: Schema) -> list[Schema]:
    return [schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())]


def _options_of(form: Schema) -> list[Any]:
    if form.get("type") == "boolean":
        return [True, False]
    return [form["const"]] if "const" in form else list(form.get("enum", ()))


def _spelt(option: Any) -> str:
    return ("yes" if option else "no") if isinstance(option, bool) else str(option)
