"""Fills in `${VAR}`, and learns which of a server's values are secrets."""

import os
import re
from collections import deque
from pathlib import Path
from typing import Any

from goalward import GoalwardError, Settings
from goalward_mcp._client.config import OAuthConfig, ServerConfig, checked

_REFERENCE = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")
_SHORTEST_SECRET = 8
_TOKENS_HIDDEN = 32


class Expanded:
    """A server's settings with their variables filled in, and the means to hide its secrets."""

    def __init__(self, name: str, written: ServerConfig, token_folder: str | None) -> None:
        self.name, self.token_folder = name, token_folder
        self._named: list[tuple[str, str]] = []
        self._tokens: deque[str] = deque(maxlen=_TOKENS_HIDDEN)
        fields = written.model_dump(include={"command", "args", "env", "cwd", "url", "headers"})
        self.config = config = written.model_copy(update=_with_texts(fields, self._filled))
        given = [*config.env.items(), *config.headers.items()]
        if written.oauth:
            oauth = _with_texts(written.oauth.model_dump(), self._filled)
            config.oauth = checked(OAuthConfig, oauth, f"The oauth of the MCP server {name}")
            given += [(key, oauth[key]) for key in ("client_secret", "private_key") if oauth[key]]
        named = [{key: value} for key, value in (*self._named, *given)]
        self._secrets = secret = Settings.secrets_in({"": [config.url, *config.args, *named]})
        self._private = _words([*secret, *(value for _, value in given)])
        if config.url and not config.url.lower().startswith(("http://", "https://")):
            raise GoalwardError(f"The url of the MCP server {name} must start with http(s)://.")
        for header, value in config.headers.items():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise GoalwardError(
                    f"The header {header} of the MCP server {name} must be one line of ASCII, "
                    "with no space at either end. Is a variable in it empty?"
                )

    def hide(self, token: str) -> None:
        """Count an access token among the secrets, since the server may echo it."""
        if len(token) >= _SHORTEST_SECRET and token not in self._tokens:
            self._tokens.append(token)

    def without_secrets(self, data: Any) -> Any:
        """JSON from the server, less the values whose names say that they are secrets."""
        secrets = [*self._tokens, *self._secrets]
        return _with_texts(data, lambda text: _blanked(text, secrets))

    def without_settings(self, text: str) -> str:
        """An error's text, less every value of `env` and `headers`, whatever its name."""
        return _blanked(text, [*self._tokens, *self._private])

    def _filled(self, text: str) -> str:
        return _REFERENCE.sub(lambda found: self._value(found[1], found[2]), text)

    def _value(self, variable: str, default: str | None) -> str:
        if variable in ("workspaceFolder", "userHome"):
            return str(Path.home() if variable == "userHome" else Path.cwd())
        if variable.startswith("input:"):
            raise GoalwardError(
                f"The MCP server {self.name} takes {variable.removeprefix('input:')} from an "
                "editor's prompt. Use an environment variable instead, as ${NAME}."
            )
        value = os.environ.get(variable)
        value = value if default is None else value or default
        if value is None:
            raise GoalwardError(
                f"The MCP server {self.name} needs the environment variable {variable}. Set it."
            )
        self._named.append((variable, value))
        return value


def _words(values: list[str]) -> list[str]:
    # A header has a scheme in front, and its token may be echoed without it.
    words = {word for value in values for word in (value, *value.split()[-1:])}
    return sorted((word for word in words if len(word) >= _SHORTEST_SECRET), key=len, reverse=True)


def _blanked(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    return text


def _with_texts(data: Any, change: Any) -> Any:
    if isinstance(data, dict):
        return {change(key): _with_texts(part, change) for key, part in data.items()}
    if isinstance(data, list):
        return [_with_texts(part, change) for part in data]
    return change(data) if isinstance(data, str) else data
