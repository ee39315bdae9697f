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


_Text = Annotated[str, BeforeValidator(_as_text)]


class McpSettings(BaseModel):
    """The table `[mcp]`. Entries are checked one by one, so that a bad one spoils no other."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    file: str | None = None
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


class ServerConfig(Selection):
    """A table `[mcp.servers.NAME]`, or an entry of a `.mcp.json`."""

    type: Annotated[Literal["stdio", "http", "sse"] | None, BeforeValidator(_transport)] = None
    command: str = ""
    args: list[_Text] = []
    env: dict[str, _Text] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, _Text] = {}
    protocol: Literal["auto", "legacy"] = "auto"
    timeout: float = Field(default=60, gt=0)
    connect_timeout: float = Field(default=30, gt=0)
    task_timeout: float = Field(default=3600, gt=0)
    max_chars: int = Field(default=50_000, gt=0)
    concurrent: bool = True
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"the type {self.type} needs a {'url' if self.command else 'command'}")
        if self.command and self.headers:
            raise ValueError("headers go with a url; give a command env instead")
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
    near = get_close_matches(_LONG_FORMS.get(key, key), model.model_fields, n=1)
    return f"{problem['msg']} (did you mean {near[0]}?)" if near else str(problem["msg"])
