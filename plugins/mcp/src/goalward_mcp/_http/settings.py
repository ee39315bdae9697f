"""The table `[mcp.serve]`."""

from ipaddress import ip_address
from typing import Annotated, Self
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

from goalward import GoalwardError, Settings

_SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        address = ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _protected(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("it must be an https URL, or an http one on loopback")
    return url


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Caller(_Table):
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


class Serving(_Table):
    """How goals are served, and to whom."""

    name: str = "goalward"
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    remote_approvals: bool = True
    max_runs: int = Field(default=256, ge=1)
    task_after: float = Field(default=0.5, ge=0)
    task_only: list[str] = []
    max_request_bytes: int = Field(default=4 * 1024 * 1024, ge=1)
    allowed_hosts: list[str] = []
    allowed_origins: list[str] = []
    callers: dict[str, Caller] = {}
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

    @property
    def url_host(self) -> str:
        """The host as a URL has it, with an IPv6 address in brackets."""
        return f"[{self.host}]" if ":" in self.host else self.host

    def refuse_exposure(self) -> None:
        """Raise if anyone beyond this machine is let in with no token."""
        hosts = [self.host, *(_name_in(f"//{host}") for host in self.allowed_hosts)]
        hosts += map(_name_in, self.allowed_origins)
        exposed = [host for host in hosts if not is_loopback(host)]
        if exposed and not self.authenticates:
            raise GoalwardError(
                f"{exposed[0]!r} is not loopback, so serving it needs authentication. Set a token "
                "under [mcp.serve.callers.NAME], or an issuer under [mcp.serve.jwt]."
            )


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url


class _Section(BaseModel):
    """The other keys of `[mcp]` are the client's."""

    model_config = ConfigDict(defer_build=True)

    serve: Serving = Field(default_factory=Serving)


def read_serving(settings: Settings, **overrides: object) -> Serving:
    """The settings, with those overrides that are not `None`."""
    given = {name: value for name, value in overrides.items() if value is not None}
    return settings.section("mcp", _Section).serve.model_copy(update=given)
