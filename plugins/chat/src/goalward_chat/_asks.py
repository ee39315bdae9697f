"""A type that a person may supply, a few fields at a time."""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from goalward import DefinitionError, UserInput, WaitFor, action
from goalward_chat._fields import Field, Schema, fields_of, inlined, spoken
from goalward_chat._memory import Draft

LARGEST_DRAFT = 16_000


class Problem(NamedTuple):
    """Why something that a person said for a field can't be used."""

    label: str
    reason: str


class Ask:
    """A type with no fields of its own, such as an enum, has the one field `value`."""

    def __init__(self, form: Any, cost: float) -> None:
        self.form, self.cost = form, cost
        self.name: str = getattr(form, "__name__", "")
        try:
            self._adapter = TypeAdapter(form)
            schema = inlined(self._adapter.json_schema())
        except PydanticUserError as error:
            raise DefinitionError(f"A person can't supply {form!r}: {error.message}") from None
        if '"format": "password"' in json.dumps(schema, default=str):
            raise DefinitionError(
                f"A person can't supply {self.name}: it has a secret, and every message is stored. "
                "Check the secret in your application, and pass what it proves as given=[…]."
            )
        self._is_bare = "properties" not in schema
        if self._is_bare:
            only = {"description": spoken(self.name)} | schema
            schema = {"type": "object", "properties": {"value": only}, "required": ["value"]}
        if form is UserInput:
            schema["properties"]["content"]["description"] = "What you would like to say"
        self.schema: Schema = schema
        self.fields = {field.name: field for field in fields_of(schema)}

    def step(self) -> Callable[..., Any]:
        """The action by which a planner gets this type from the person."""
        form, message = self.form, f"Please give the {spoken(self.name)}."

        async def ask() -> Any:
            return WaitFor.form(form, message)

        ask.__name__, ask.__annotations__ = f"ask_for_{self.name}", {"return": WaitFor[form]}  # type: ignore[valid-type]
        return action(cost=self.cost, read_only=True)(ask)

    def blank(self) -> Draft:
        """A draft in which nothing has been said."""
        required = [name for name, field in self.fields.items() if field.is_required]
        return Draft(missing=required or list(self.fields))

    def read(self, given: Any, *, keeps_none: bool) -> tuple[dict[str, Any], list[str]]:
        """The known fields in what a command gives for this type, and the names of the others."""
        if self._is_bare and not (isinstance(given, dict) and given.keys() == {"value"}):
            given = {"value": given}
        if not isinstance(given, dict):
            return {}, ["a value that is not an object"]
        known = {name: part for name, part in given.items() if name in self.schema["properties"]}
        unknown = [name for name in given if name not in known]
        if keeps_none:
            return known, unknown
        # A model writes null or "" for what it wasn't told, which must not pass for an answer.
        required = self.schema.get("required", ())
        said = {name: part for name, part in known.items() if part != "" or name not in required}
        return _without_none(said), unknown

    def amend(self, draft: Draft, fields: dict[str, Any], *, asks_all: bool) -> list[Problem]:
        """Add fields to a draft, and take out those that are wrong.

        With `asks_all`, a type that requires nothing lacks each field until that is skipped.
        """
        merged, before = deepcopy(draft.fields), draft.missing
        self._merge(merged, fields, ())
        if len(json.dumps(merged)) > LARGEST_DRAFT:
            draft.missing = before or ([] if draft.fields else self.blank().missing)
            return [Problem(spoken(self.name), "it is too long")]
        absent = [field for field in self.fields.values() if not _has(merged, field.path)]
        if asks_all and absent and not any(f.is_required for f in self.fields.values()):
            draft.fields, draft.missing, draft.is_sent = merged, [f.name for f in absent], False
            return []
        problems, wrong = [], set[str]()
        for faulty, problem in self._faults(merged):
            problems.append(problem)
            wrong.update(field.name for field in faulty)
        for name in wrong:
            _remove(merged, self.fields[name].path)
        # An optional field that was wrong is still wanted, or its default would pass for it.
        wanted = wrong.union(f.name for f in absent if f.is_required)
        if before != self.blank().missing or draft.fields:
            wanted.update(f.name for f in absent if f.name in before)
        draft.fields, draft.missing = merged, [name for name in self.fields if name in wanted]
        draft.is_sent = merged == draft.sent
        return list(dict.fromkeys(problems))

    def value(self, fields: dict[str, Any]) -> Any:
        """The value of a complete draft."""
        text = json.dumps(fields["value"] if self._is_bare else fields)
        return self._adapter.validate_json(text)

    def as_read(self, fields: dict[str, Any]) -> Any:
        """A complete draft as JSON of what it was taken for: "05" is shown as the 5 that it is."""
        try:
            value = self.value(fields)
        except ValidationError:  # A validator may read the clock.
            return fields.get("value") if self._is_bare else fields
        return self._adapter.dump_python(value, mode="json", exclude_unset=True)

    def _faults(self, fields: dict[str, Any]) -> Iterator[tuple[list[Field], Problem]]:
        every, whole = list(self.fields.values()), spoken(self.name)
        if self._is_bare and not fields:
            return
        try:
            json.dumps(self._adapter.dump_python(self.value(fields)), allow_nan=False, **_LENIENT)
        except ValidationError as error:
            for fault in error.errors():
                place = ("value",) if self._is_bare else tuple(fault["loc"])
                faulty = [f for f in every if f.path[: len(place)] == place[: len(f.path)]] or every
                if fault["type"] != "missing" or any(_has(fields, f.path) for f in faulty):
                    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
                    reason = reason[:1].lower() + reason[1:].replace("nput should", "t should", 1)
                    yield faulty, Problem(faulty[0].label if len(faulty) == 1 else whole, reason)
        except Exception:
            # A number that isn't finite, or a validator's own fault, whose text isn't for a person.
            yield every, Problem(whole, "it is not valid")

    def _merge(self, into: dict[str, Any], fields: dict[str, Any], path: tuple[str, ...]) -> None:
        for name, part in fields.items():
            here = (*path, name)
            is_group = any(f.path[: len(here)] == here != f.path for f in self.fields.values())
            if is_group and isinstance(part, dict):
                self._merge(into.setdefault(name, {}), part, here)
            elif ".".join(here) in self.fields:
                into[name] = part


_LENIENT: dict[str, Any] = {"skipkeys": True, "default": str}


def _has(fields: Any, path: tuple[str, ...]) -> bool:
    for name in path:
        if name not in fields:
            return False
        fields = fields[name]
    return True


def _remove(fields: dict[str, Any], path: tuple[str, ...]) -> None:
    for name in path[:-1]:
        fields = fields.get(name, {})
    fields.pop(path[-1], None)


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    given = ((name, part) for name, part in fields.items() if part is not None)
    return {name: _without_none(part) if isinstance(part, dict) else part for name, part in given}
