"""The settings that say who may reach a server."""

import re
from ipaddress import ip_address
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from goalward._declarations.errors import GoalwardError

_SHORTEST_TOKEN = 16
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_LOOPBACK_ORIGINS = [f"{scheme}://{host}" for scheme in ("http", "https") for host in _LOOPBACK]


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        address = ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def in_a_url(host: str) -> str:
    """A host as a URL has it, with an IPv6 address in brackets."""
    return f"[{host}]" if ":" in host else host


def _protected(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("it must be an https URL, or an http one on loopback")
    return url


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class StaticCaller(_Table):
    """Whoever holds one static bearer token."""

    token: SecretStr
    scopes: list[str] = []

    @field_validator("token")
    @classmethod
    def _is_hard_to_guess(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value()
        if len(text) < _SHORTEST_TOKEN or not all("!" <= letter <= "~" for letter in text):
            raise ValueError(f"a token has at least {_SHORTEST_TOKEN} ASCII characters, no spaces")
        return token


class Jwt(_Table):
    """The issuer whose tokens are accepted, and the audience that they must name."""

    issuer: Annotated[str, AfterValidator(_protected)]
    jwks_url: Annotated[str, AfterValidator(_protected)]
    audience: str = Field(min_length=1)
    scopes: list[str] | None = None


class Access(_Table):
    """The settings that say who may reach a server. By default, only this machine may.

    A plugin's settings extend it, and give the name of their `table` for messages.
    """

    table: ClassVar[str] = "serve"

    host: str = "127.0.0.1"
    allowed_hosts: list[str] = []
    allowed_origins: list[str] = []
    max_request_bytes: int = Field(default=4 * 1024 * 1024, ge=1)
    callers: dict[str, StaticCaller] = {}
    jwt: Jwt | None = None

    @model_validator(mode="after")
    def _tells_callers_apart(self) -> Self:
        if len({caller.token for caller in self.callers.values()}) < len(self.callers):
            raise ValueError("two callers have the same token")
        return self

    @property
    def authenticates(self) -> bool:
        """Whether every request needs a token."""
        return bool(self.callers or self.jwt)

    def refuse_exposure(self) -> None:
        """Raise if anyone beyond this machine is let in with no token."""
        hosts = [self.host, *(_name_in(f"//{host}") for host in self.allowed_hosts)]
        hosts += map(_name_in, self.allowed_origins)
        exposed = [host for host in hosts if not is_loopback(host)]
        if exposed and not self.authenticates:
            raise GoalwardError(
                f"{exposed[0]!r} is not loopback, so serving it needs authentication. Set a token "
                f"under [{self.table}.callers.NAME], or an issuer under [{self.table}.jwt]."
            )

    def allows_host(self, host: str) -> bool:
        """Whether a `Host` header names this server, which DNS rebinding can't fake."""
        names = [*_LOOPBACK, *self.allowed_hosts]
        names += [] if _is_every_address(self.host) else [in_a_url(self.host)]
        names += [urlsplit(self.jwt.audience).netloc] if self.jwt else []
        return _is_listed(host, [f"{name}{port}" for name in names if name for port in ("", ":*")])

    def allows_origin(self, origin: str) -> bool:
        """Whether a page from this `Origin` may make requests."""
        own = [f"{name}{port}" for name in _LOOPBACK_ORIGINS for port in ("", ":*")]
        scheme = origin.lower().partition("://")[0]
        # Each install of a browser extension has its own origin. For the web, this would be all.
        is_extension = scheme not in ("http", "https") and _is_listed(
            f"{scheme}://*", self.allowed_origins
        )
        return is_extension or _is_listed(origin, [*own, *self.allowed_origins])


def _is_listed(value: str, entries: list[str]) -> bool:
    """An entry that ends in `:*` stands for any port."""
    forms = {value.lower(), re.sub(r":[0-9]+\Z", ":*", value.lower())}
    return any(entry.lower() in forms for entry in entries)


def _is_every_address(host: str) -> bool:
    try:
        return ip_address(host).is_unspecified
    except ValueError:
        return not host


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url
