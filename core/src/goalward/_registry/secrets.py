"""Recognizes the secrets in settings, by the names that they go under."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import BaseModel, SecretStr
from pydantic_core import to_json

_SECRET_NAME = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")
_CREDENTIAL_NAME = re.compile(r"(api.?key|token|secret|password|authorization)$", re.IGNORECASE)
SHORTEST_SECRET = 8


class Secrets:
    """Anything like a secret is blanked out of messages. `credentials` are those beyond doubt.

    They are kept as they would appear in JSON, the longest first.
    """

    def __init__(self) -> None:
        self._known: set[str] = set()
        self.credentials: list[bytes] = []
        self.note({name: os.environ[name] for name in os.environ if name.endswith("_API_KEY")})

    def note(self, options: object) -> None:
        """Learn the secrets in some options."""
        self._known.update(_secrets_in(options))
        found = {to_json(word)[1:-1] for word in _secrets_in(options, pattern=_CREDENTIAL_NAME)}
        self.credentials = sorted(found.union(self.credentials), key=len, reverse=True)

    def redact(self, text: str, more: Iterable[object]) -> str:
        """The text, without any secret that is known, in the environment or in `more`."""
        return blanked(text, self.known(more))

    def known(self, more: Iterable[object]) -> list[str]:
        """The secrets that are known, in the environment or in `more`, the longest first."""
        secrets = self._known.union(_secrets_in([dict(os.environ), *more]))
        return sorted(secrets, key=len, reverse=True)


def blanked(text: str, secrets: Iterable[str]) -> str:
    """The text, without some secrets."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    return text


def _secrets_in(
    data: object, name: str = "", pattern: re.Pattern[str] = _SECRET_NAME
) -> Iterator[str]:
    if isinstance(data, SecretStr):
        data, name = data.get_secret_value(), "secret"
    if isinstance(data, str) and pattern.search(name):
        # A header has a scheme in front, and the token may be echoed without it.
        yield from (word for word in {data, *data.split()[-1:]} if len(word) >= SHORTEST_SECRET)
    elif isinstance(data, str):
        yield from (word for word in _URL_PASSWORD.findall(data) if len(word) >= SHORTEST_SECRET)
    elif isinstance(data, Mapping | BaseModel):
        for key, part in dict(data).items():
            yield from _secrets_in(part, str(key), pattern)
    elif isinstance(data, list):
        for part in data:
            yield from _secrets_in(part, name, pattern)
