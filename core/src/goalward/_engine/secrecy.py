"""Keeps the credentials in the settings out of the journal.

What a run computes with is refused if it holds one, since a value must come back as it was. What
is only shown, or sent to a model, has the credential blanked out.
"""

from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from goalward._declarations.codec import BadValue
from goalward._engine.host import Host

_T = TypeVar("_T")


def refuse_secrets(host: Host, data: _T, what: str) -> _T:
    """The JSON data as it is, unless a credential is in it."""
    if host.settings.credentials and _found(host, to_json(data)):
        raise BadValue(
            f"{what} holds an API key or another secret from the settings, and values are written "
            "to the journal. Pass secrets to the agent's constructor instead."
        )
    return data


def without_secrets(host: Host, data: Any) -> Any:
    """The JSON data, with each credential in it blanked out."""
    if not host.settings.credentials:
        return data
    text = to_json(data)
    for secret in (found := _found(host, text)):
        text = text.replace(secret, b"[redacted]")
    return from_json(text) if found else data


def _found(host: Host, text: bytes) -> list[bytes]:
    return [secret for secret in host.settings.credentials if secret in text]
