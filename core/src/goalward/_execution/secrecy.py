"""Keeps secrets, and what could not be read back, out of the journal.

What a run computes with is refused if it holds a secret, since a value must come back as it was.
What is only shown has the secret blanked out.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from pydantic_core import from_json, to_json

from goalward._declarations.codec import BadValue
from goalward._journal.payloads import Decided, Payload
from goalward._registry.secrets import Secrets, blanked

_T = TypeVar("_T")

# The part of each event that is handed back to the run's code, and what to call it.
_COMPUTED_WITH = {
    "bound": ("value", "The value given to ctx.bind"),
    "once_called": ("value", "The result of ctx.once"),
    "tool_called": ("result", "The tool ran, but its result"),
    "model_called": ("reply", "The model's reply"),
    "run_started": ("inputs", "An input"),
}


def refuse_secrets(secrets: Secrets, data: _T, what: str) -> _T:
    """The JSON data as it is, unless a secret is in it."""
    if refusal := _refusal(secrets, data, what):
        raise refusal
    return data


def refuse_unreadable(data: Any, what: str) -> bytes:
    """The JSON of an event's data, unless a store that kept it couldn't read it again."""
    try:
        text = to_json(data)
        from_json(b"[[[[%s]]]]" % text)  # Events, and messages about them, hold it further down.
    except ValueError as error:
        raise BadValue(
            f"{what} can't be read back from JSON: {error}. Use valid Unicode, and flatten it."
        ) from None
    return text


def screened_call(secrets: Secrets, payload: Payload) -> tuple[Payload, BadValue | None]:
    """What may be kept of an event from within a step, and an error to raise once it is kept.

    A model's or a tool's call has had its cost, so it is kept even when its outcome is refused.
    """
    kind, data = cast(tuple[Any, Any], payload)
    part, what = _COMPUTED_WITH.get(kind, ("", "This text or value"))
    try:
        text = refuse_unreadable(data, what)
    except BadValue:
        text = refuse_unreadable(data := _with_texts(data, _as_unicode), what)
    if not secrets.source_in(text):
        return (kind, data), None
    if refusal := _refusal(secrets, data.get(part), what):
        if part in ("value", "inputs"):
            raise refusal
        data = {key: data[key] for key in data if key != part} | {"error": str(refusal)}
    return (kind, _blanked(secrets, data)), refusal


def screened_decision(secrets: Secrets, data: Decided) -> Decided:
    """What may be kept of a planner's decision. It raises if that would alter what it gave."""
    data["reason"] = _as_unicode(data["reason"])
    if not (secrets or "memo" in data):
        return data
    if not secrets.source_in(refuse_unreadable(data, "The planner's decision")):
        return data
    kept = [data.get("memo"), data.get("values")]
    refuse_secrets(secrets, kept, "The planner's memo, or a value that it gave,")
    return cast(Decided, _blanked(secrets, data))


def _refusal(secrets: Secrets, data: Any, what: str) -> BadValue | None:
    if not (secrets and (source := secrets.source_in(to_json(data)))):
        return None
    return BadValue(
        f"{what} holds an API key or another secret, from {source}, and values are written to "
        "the journal. Take the secret from a Provided service, or the agent's constructor."
    )


def _as_unicode(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _blanked(secrets: Secrets, data: Any) -> Any:
    blank = partial(blanked, secrets=secrets.known())
    return {key: _with_texts(part, blank) for key, part in data.items()}


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {_with_texts(key, change): _with_texts(part, change) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return [_with_texts(part, change) for part in data]
    if isinstance(data, str | int) and (changed := change(str(data))) != str(data):
        return changed
    return data
