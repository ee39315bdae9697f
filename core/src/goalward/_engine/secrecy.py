"""Keeps the credentials in the settings out of the journal.

What a run computes with is refused if it holds one, since a value must come back as it was. What
is only shown has the credential blanked out.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from goalward._declarations.codec import BadValue
from goalward._engine.host import Host
from goalward._kernel.events import Data, Kind

_T = TypeVar("_T")

# The part of each event that is handed back to the run's code, and what to call it.
_COMPUTED_WITH = {
    "bound": ("value", "The value given to ctx.bind"),
    "once_called": ("value", "The result of ctx.once"),
    "tool_called": ("result", "The tool ran, but its result"),
    "model_called": ("reply", "The model's reply"),
}


def refuse_secrets(host: Host, data: _T, what: str) -> _T:
    """The JSON data as it is, unless a credential is in it."""
    if refusal := _refusal(host, data, what):
        raise refusal
    return data


def screened_call(host: Host, kind: Kind, data: Data) -> tuple[Data, BadValue | None]:
    """What may be kept of an event from within a step, and an error to raise once it is kept.

    A model's or a tool's call has had its cost, so it is kept even when its outcome is refused.
    """
    try:
        text = to_json(data)
    except ValueError:
        data = _with_texts(data, lambda text: text.encode(errors="backslashreplace").decode())
        text = to_json(data)
    part, what = _COMPUTED_WITH.get(kind, ("", "This text or value"))
    try:
        from_json(b"[%s]" % text)  # An event holds its data one level down.
    except ValueError as error:
        raise BadValue(f"{what} can't be read back from JSON: {error}. Flatten it.") from None
    if not _found(host, text):
        return data, None
    if refusal := _refusal(host, data.get(part), what):
        if part == "value":
            raise refusal
        data = {key: data[key] for key in data if key != part} | {"error": str(refusal)}
    return _blanked(host, data), refusal


def screened_report(host: Host, kind: Kind, data: Data) -> tuple[Kind, Data]:
    """The event that ends a job. A planner that would keep a credential has failed."""
    if kind != "decided" or not (
        host.settings._secrets.credentials and _found(host, to_json(data))
    ):
        return kind, data
    kept = [data.get("memo"), data.get("values")]
    if refusal := _refusal(host, kept, "The planner's memo, or a value that it gave,"):
        return "planner_failed", {"error": {"type": "BadValue", "message": str(refusal)}}
    return kind, _blanked(host, data)


def _refusal(host: Host, data: Any, what: str) -> BadValue | None:
    if not (host.settings._secrets.credentials and _found(host, to_json(data))):
        return None
    return BadValue(
        f"{what} holds an API key or another secret from the settings, and values are written "
        "to the journal. Pass secrets to the agent's constructor instead."
    )


def _found(host: Host, text: bytes) -> list[bytes]:
    return [secret for secret in host.settings._secrets.credentials if secret in text]


def _blanked(host: Host, data: Data) -> Data:
    secrets = [from_json(b'"%s"' % secret) for secret in _found(host, to_json(data))]

    def blank(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "[redacted]")
        return text

    return {key: _with_texts(part, blank) for key, part in data.items()}


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {_with_texts(key, change): _with_texts(part, change) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return [_with_texts(part, change) for part in data]
    if isinstance(data, str | int) and (changed := change(str(data))) != str(data):
        return changed
    return data
