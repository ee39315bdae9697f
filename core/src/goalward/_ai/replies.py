"""Reads a typed value out of a model's reply."""

import re
from functools import lru_cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from goalward._declarations.codec import adapter, describe

_TAGS = ("think", "thinking", "reasoning")
_THOUGHTS = re.compile(rf"\A\s*<({'|'.join(_TAGS)})>.*?</\1>\s*", re.DOTALL)
_WRAPPER = "value"
_CONTAINER_ERRORS = ("list", "tuple", "set", "frozen_set", "dict", "model", "dataclass")


class BadReply(Exception):
    """A reply is not a value of the type. The message is for the model to correct it by."""


def without_thoughts(text: str) -> str:
    """A reply, less the block in which a reasoning model thinks aloud before it."""
    return _THOUGHTS.sub("", text, count=1)


class ThoughtFilter:
    """`without_thoughts`, for a reply that comes in pieces."""

    def __init__(self) -> None:
        self._held = self._closing = ""
        self._is_closed = self._is_past = False

    def feed(self, piece: str) -> str:
        """As much as is now known to be no part of a think block."""
        if self._is_past:
            return piece
        self._held += piece
        if not self._closing:
            start = self._held.lstrip()
            if any(f"<{tag}".startswith(start) for tag in _TAGS):
                return ""
            if not (opened := [tag for tag in _TAGS if start.startswith(f"<{tag}>")]):
                return self.rest()
            self._closing = f"</{opened[0]}>"
        self._is_closed |= self._closing in self._held[-len(piece) - len(self._closing) :]
        return self.rest() if self._is_closed and without_thoughts(self._held) else ""

    def rest(self) -> str:
        """What has been held back, now that the reply has ended."""
        held, self._held, self._is_past = self._held, "", True
        return without_thoughts(held)


@lru_cache(maxsize=1024)
def reply_format(form: Any) -> "ReplyFormat":
    """How to ask for a type, and how to read it."""
    return ReplyFormat(form)


class ReplyFormat:
    """Providers take only object schemas, so any other type is asked for inside one."""

    def __init__(self, form: Any) -> None:
        self._form, self._adapter = form, adapter(form)
        schema = self._adapter.json_schema()
        definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
        self._is_wrapped = "properties" not in schema
        if self._is_wrapped:
            schema = {"type": "object", "properties": {_WRAPPER: schema}, "required": [_WRAPPER]}
        title = re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("title", "Answer"))[:64]
        self.schema: dict[str, Any] = {**schema, **definitions, "title": title}

    def parse(self, text: str) -> Any:
        """Strictly first, then without an outer think block and fence."""
        try:
            data = _json_in(text)
        except ValueError as error:
            if self._form is str:
                return without_thoughts(text)
            raise BadReply(f"it is not JSON ({error})") from None
        if self._form is str and not isinstance(data, str | dict):
            return without_thoughts(text)
        if self._is_wrapped and isinstance(data, dict) and data.keys() == {_WRAPPER}:
            try:
                return self._validate(data[_WRAPPER])
            except BadReply as wrapped:
                return self._validate(data, instead=wrapped)
        return self._validate(data)

    def _validate(self, data: Any, instead: BadReply | None = None) -> Any:
        holder = [data]
        # A type whose fields all have defaults would pass over a wrapper with a bad value in it.
        extra: Any = "forbid" if instead else None
        while True:
            try:
                return self._adapter.validate_json(to_json(holder[0]), extra=extra)
            except ValidationError as error:
                decoded = [_decode_in_place(holder, problem) for problem in error.errors()]
                if not any(decoded):
                    raise instead or BadReply(describe(error)) from None


def _json_in(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        # Some chat templates open the think block themselves, so the reply only closes it.
        bare = without_thoughts(text)
        bare = text.partition("</think>")[2] or text if bare == text else bare
    try:
        return from_json(bare)
    except ValueError:
        opening, closing = bare.find("```"), bare.rfind("```")
        if opening == closing:
            raise
        return from_json(bare[opening + 3 : closing].removeprefix("json").removeprefix("JSON"))


def _decode_in_place(holder: list[Any], problem: Any) -> bool:
    """Where a container was sent as a string of JSON, decode it. Text fields stay as they are."""
    text = problem["input"]
    if not (isinstance(text, str) and problem["type"].removesuffix("_type") in _CONTAINER_ERRORS):
        return False
    parent: Any = holder
    place: Any = 0
    for step in problem["loc"]:
        here = parent[place]
        # A location also names the members of unions, which are not places in the data.
        if (isinstance(here, dict) and step in here) or (
            isinstance(here, list) and isinstance(step, int)
        ):
            parent, place = here, step
    try:
        decoded = from_json(text)
    except ValueError:
        return False
    if parent[place] != text or not isinstance(decoded, list | dict):
        return False
    parent[place] = decoded
    return True
