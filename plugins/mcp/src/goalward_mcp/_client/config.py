"""What the settings say about servers and groups."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from goalward import GoalwardError

_M = TypeVar("_M", bound=BaseModel)

_LONG_FORMS = {"arguments": "args", "environment": "env"}
# In double quotes, TOML and JSON both read C:\temp with a tab in it.
_ESCAPE = "[\b\t\n\f\r]"


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _transport(name: object) -> object:
    plain = name.lower().replace("-", "").replace("_", "") if isinstance(name, str) else name
    return "http" if plain == "streamablehttp" else plain


def _as_words(value: object) -> object:
    return value.split() if isinstance(value, str) else value


_Text = Annotated[str, BeforeValidator(_as_text)]


class McpSettings(BaseModel):
    """The table `[mcp]`. Entries are checked one by one, so that a bad one spoils no other."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    file: str | None = None
    token_folder: str | None = None
    servers: dict[str, dict[str, Any]] = {}
    groups: dict[str, dict[str, Any]] = {}
    serve: dict[str, Any] = {}


class AnyTable(BaseModel):
    """A table that is read only to see whether it is there."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class Selection(BaseModel):
    """Which tools are offered, and which of them a person approves."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    description: str = ""
    allow: list[str] | None = None
    confirm: list[str] = []


class GroupConfig(Selection):
    """A table `[mcp.groups.NAME]`."""

    servers: list[str] = Field(min_length=1)


class OAuthConfig(BaseModel):
    """A table `[mcp.servers.NAME.oauth]`. A person's sign-in usually needs none."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    issuer: str | None = None
    client_id: _Text | None = None
    client_secret: str | None = Field(default=None, repr=False)
    private_key: str | None = Field(default=None, repr=False)
    algorithm: str = "RS256"
    client_metadata_url: str | None = None
    redirect_uri: str | None = None
    resource: str | None = None
    scopes: Annotated[list[str] | None, BeforeValidator(_as_words)] = None

    @property
    def is_service(self) -> bool:
        """Whether the client signs in as itself, with no person."""
        return self.grant == "client_credentials"

    @model_validator(mode="after")
    def _has_whole_credentials(self) -> Self:
        has_secret = bool(self.client_secret or self.private_key)
        if self.client_secret and self.private_key:
            raise ValueError("give either a client_secret or a private_key")
        if self.is_service and not has_secret:
            raise ValueError("client_credentials needs a client_secret or a private_key")
        # Otherwise the server would choose who is sent the secret.
        if has_secret and not (self.client_id and self.issuer):
            raise ValueError("a secret or key needs its client_id, and the issuer that it is for")
        return self


class ServerConfig(Selection):
    """A table `[mcp.servers.NAME]`, or an entry of a `.mcp.json`."""

    type: Annotated[Literal["stdio", "http", "sse"] | None, BeforeValidator(_transport)] = None
    command: str = ""
    args: list[_Text] = []
    env: dict[str, _Text] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, _Text] = {}
    oauth: OAuthConfig | None = None
    protocol: Literal["auto", "legacy"] = "auto"
    timeout: float = Field(default=60, gt=0)
    connect_timeout: float = Field(default=30, gt=0)
    task_timeout: float = Field(default=3600, gt=0)
    max_chars: int = Field(default=50_000, gt=0)
    concurrent: bool = True
    disabled: bool = False

    @property
    def uses_oauth(self) -> bool:
        """Whether it is an HTTP server whose `Authorization` header is ours to fill."""
        has_own = any(name.lower() == "authorization" for name in self.headers)
        return bool(self.url) and not has_own and not re.match(r"\w+://[^/?#]*@", self.url)

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"the type {self.type} needs a {'url' if self.command else 'command'}")
        if self.command and self.headers:
            raise ValueError("headers go with a url; give a command env instead")
        if self.oauth and not self.uses_oauth:
            raise ValueError("oauth goes with a url that has no password or Authorization header")
        return self

    @model_validator(mode="after")
    def _has_kept_its_backslashes(self) -> Self:
        # An argument or a variable may be a text of several lines, but then has no drive in front.
        texts = [*self.args, *self.env.values()]
        if re.search(_ESCAPE, self.command + (self.cwd or "")) or any(
            re.match(f"([^\\s=]+=)?[C-Zc-z]:{_ESCAPE}", text) for text in texts
        ):
            raise ValueError(
                r"a path has a control character, as \t or \n gives. Write each backslash twice"
            )
        return self


def checked(model: type[_M], entry: object, label: str) -> _M:
    """An entry as its model. The error quotes no value, since any might be a secret."""
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        problems = "; ".join(
            ": ".join(filter(None, [".".join(map(str, each["loc"])), _worded(each, model)]))
            for each in error.errors()
        )
        raise GoalwardError(
            f"{label} is not valid: {problems.replace('Value error, ', '')}."
        ) from None


def _worded(problem: Any, model: type[BaseModel]) -> str:
    if problem["type"] != "extra_forbidden":
        return str(problem["msg"])
    key = problem["loc"][-1].strip().lower()
    if key.endswith("tools"):
        return f"{problem['msg']} (list the tools to offer in allow)"
    fields = (OAuthConfig if problem["loc"][:-1] == ("oauth",) else model).model_fields
    near = get_close_matches(_LONG_FORMS.get(key, key), fields, n=1)
    return f"{problem['msg']} (did you mean {near[0]}?)" if near else str(problem["msg"])
