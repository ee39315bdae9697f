"""Settings, from the caller, then `GOALWARD_*` variables, then `goalward.toml`."""

import json
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from goalward._ai.prices import Price
from goalward._declarations.codec import describe
from goalward._declarations.errors import GoalwardError, suggest
from goalward._declarations.vocabulary import Budget
from goalward._registry.secrets import Secrets, secrets_in
from goalward._registry.settings_file import read_settings

_M = TypeVar("_M", bound=BaseModel)

_PREFIX = "GOALWARD_"


def _at_commas(paths: object) -> object:
    """Unlike a name, a path may have spaces in it."""
    if not isinstance(paths, str):
        return paths
    return [path.strip() for path in paths.split(",") if path.strip()]


def _from_json(choice: object) -> object:
    """A variable gives a role's list or table as text."""
    return json.loads(choice) if isinstance(choice, str) and choice[:1] in ("[", "{") else choice


_Paths = Annotated[list[str], BeforeValidator(_at_commas)]
_Names = Annotated[
    list[str], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
]
_IN_ANY_CASE = BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)

LogLevel: TypeAlias = Literal["debug", "info", "warning", "error"]
LogFormat: TypeAlias = Literal["console", "json"]


class PluginChoice(BaseModel):
    """Which installed plugins may be imported, by entry-point or distribution name."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    allow: _Names | str | None = Field(default=None, union_mode="left_to_right")
    disable: _Names | str = Field(default=[], union_mode="left_to_right")


class CoreSettings(BaseModel):
    """The settings that Goalward itself reads."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    store: str | None = None
    costs: str | None = None
    targets: _Paths | str = Field(default=[], union_mode="left_to_right")
    concurrency: int = Field(default=8, ge=1)
    cancel_grace: float = Field(default=5, ge=0)
    backoff: float = Field(default=0.5, ge=0)
    runs_in_memory: int = Field(default=1000, ge=1)
    log_level: Annotated[LogLevel | None, _IN_ANY_CASE] = None
    log_format: Annotated[LogFormat | None, _IN_ANY_CASE] = None
    budget: Budget = Budget()
    models: dict[str, Annotated[Any, BeforeValidator(_from_json)]] = {}
    providers: dict[str, dict[str, Any]] = {}
    prices: dict[str, Price] = {}
    plugins: PluginChoice = Field(default_factory=PluginChoice.model_construct)

    @field_validator("store", "targets", "costs")
    @classmethod
    def _has_kept_its_backslashes(cls, paths: str | list[str] | None) -> str | list[str] | None:
        if re.search("[\b\t\n\f\r]", "".join(paths or "")):
            raise ValueError(
                r"it has a control character, as \t or \n gives between double quotes. "
                "Put a Windows path in single ones"
            )
        return paths


class Settings:
    """`given` is a mapping shaped like `goalward.toml`, or the path of a file to read instead."""

    def __init__(
        self,
        given: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        *,
        _overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self._file = read_settings(Path(given) if isinstance(given, str | os.PathLike) else None)
        self._given = dict(given) if isinstance(given, Mapping) else {}
        self._given |= {
            name: value for name, value in (_overrides or {}).items() if value is not None
        }
        self._secrets = Secrets()
        self._refuse_misspellings()
        layers = self._file, _from_environment(CoreSettings, _PREFIX), self._given
        own = [
            {k: v for k, v in layer.items() if k in CoreSettings.model_fields} for layer in layers
        ]
        # With nothing set, there is no need to compile a validator.
        self._core = (
            self._validated(CoreSettings, own, "") if any(own) else CoreSettings.model_construct()
        )

    @property
    def store(self) -> str | None:
        """The path or URL of the store, if one is set. A URL may hold a secret."""
        return self._core.store

    def section(self, name: str, model: type[_M]) -> _M:
        """A plugin's settings, from the table `[name]` and the variables `GOALWARD_NAME__*`."""
        for written in self._file | self._given:
            if written != name and _prefix_of(written) == _prefix_of(name):
                raise GoalwardError(f"There is no table [{written}]. Did you mean [{name}]?")
        variables = _from_environment(model, _prefix_of(name))
        layers = [self._file.get(name, {}), variables, self._given.get(name, {})]
        return self._validated(model, layers, name)

    def redact(self, text: str) -> str:
        """The text, without any secret that the settings or the environment hold."""
        return self._secrets.redact(text)

    @staticmethod
    def secrets_in(options: Mapping[str, Any]) -> list[str]:
        """The secrets in a plugin's own options, by the rule for settings, the longest first."""
        return sorted({secret for secret, _ in secrets_in(options)}, key=len, reverse=True)

    def _validated(self, model: type[_M], layers: list[dict[str, Any]], table: str) -> _M:
        self._secrets.note(layers, table)
        try:
            settings = model.model_validate(_merged(layers))
        except ValidationError as error:
            where = f"under [{table}] in" if table else "in"
            variables = _prefix_of(table) if table else _PREFIX
            raise GoalwardError(
                f"The settings are not valid: {self.redact(describe(error))}. "
                f"Set them {where} goalward.toml, or with {variables}* variables."
            ) from None
        self._secrets.note(settings, table)
        return settings

    def _refuse_misspellings(self) -> None:
        """Other tables and variables may be a plugin's, unless they are nearly one of ours."""
        known = list(CoreSettings.model_fields)
        variables = [name for name in os.environ if name.startswith(_PREFIX)]
        for variable in variables:
            _refuse_single_underscore(variable)
        entries = {
            name: (name, isinstance(v, Mapping)) for name, v in (self._file | self._given).items()
        }
        entries |= {
            v: (v.removeprefix(_PREFIX).partition("__")[0].lower(), True) for v in variables
        }
        for written, (name, is_table) in entries.items():
            if name not in known and (
                not is_table or get_close_matches(name.lower(), known, cutoff=0.85)
            ):
                example = " A role is set like GOALWARD_MODELS__DEFAULT." * (
                    written == "GOALWARD_MODEL"
                )
                raise GoalwardError(
                    f"There is no setting {written}. {suggest(name.lower(), known)}{example}"
                )


def _refuse_single_underscore(variable: str) -> None:
    if found := re.fullmatch(f"({_PREFIX}(?:BUDGET|MODELS|PLUGINS))_([^_].*)", variable):
        raise GoalwardError(
            f"There is no setting {variable}. Two underscores follow a table's name: "
            f"{found[1]}__{found[2]}."
        )


def _prefix_of(table: str) -> str:
    return f"{_PREFIX}{table.upper().replace('-', '_')}__"


def _from_environment(model: Any, prefix: str) -> dict[str, Any]:
    if not any(name.upper().startswith(prefix) for name in os.environ):
        return {}
    from pydantic_settings import EnvSettingsSource, SettingsError

    try:
        return EnvSettingsSource(
            model,
            case_sensitive=False,
            env_prefix=prefix,
            env_nested_delimiter="__",
            env_ignore_empty=True,
        )()
    except SettingsError as error:
        raise GoalwardError(
            f"A {prefix}* variable is not valid: {error}. Give a table or list as JSON, "
            f"or set one entry, as in {_PREFIX}MODELS__DEFAULT."
        ) from None


def _merged(layers: list[Any]) -> Any:
    """Later layers win. Tables merge key by key."""
    tables = [layer for layer in layers if isinstance(layer, Mapping)]
    if not isinstance(layers[-1], Mapping):
        return layers[-1]
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: _merged([table[key] for table in tables if key in table]) for key in keys}
