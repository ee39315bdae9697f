"""Which models fill each role."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from goalward._ai.limits import LIMITS, Limiter, read_limit
from goalward._declarations.errors import GoalwardError, Missing
from goalward._tools.threads import in_thread

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@dataclass(frozen=True)
class Model:
    """A chat model, and what it is called in the journal and in price lists.

    The role's next model is tried if this one is down, or raises one of `falls_back_on`.
    """

    chat: "BaseChatModel"
    provider: str | None
    name: str
    limiter: Limiter
    falls_back_on: tuple[type[BaseException], ...] = ()

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.provider else self.name


class Models:
    """A role maps to `"provider:name"`, a chat model, a table with either as `model`, or a list."""

    def __init__(
        self,
        roles: Mapping[str, Any],
        provider_options: Mapping[str, Mapping[str, Any]],
        find_provider: Callable[[str], Callable[..., "BaseChatModel"]],
        note_secrets: Callable[[object, str], None],
    ) -> None:
        self._provider_options = provider_options
        self._find_provider = find_provider
        self._note_secrets = note_secrets
        self._roles = {role: self._tables(role, choice) for role, choice in roles.items()}
        self._loaded: dict[str, list[Model]] = {}
        self._limiters: dict[object, Limiter] = {}
        self._loading = asyncio.Lock()

    @property
    def roles(self) -> list[str]:
        """The roles that have been given a model."""
        return list(self._roles)

    def why_missing(self, role: str) -> str | None:
        """Why a role can't be filled, as far as can be told without loading its models."""
        tables = self._roles.get(role, [{"model": role}] if ":" in role else None)
        if tables is None:
            flag = "" if role == "default" else f"{role}="
            return (
                f'no model is set for the role "{role}". Set one with --model {flag}provider:name, '
                f'under [models] in goalward.toml, or with Platform(models={{"{role}": …}}).'
            )
        try:
            for table in tables:
                if isinstance(table["model"], str):
                    self._find_provider(table["model"].partition(":")[0])
        except GoalwardError as error:
            return str(error)
        return None

    async def find(self, choice: "str | BaseChatModel") -> list[Model]:
        """The models of a role, of a `"provider:name"`, or that are given as they are."""
        if not isinstance(choice, str):
            return self._noted(list(_as_given(choice, Limiter())), type(choice).__name__)
        if ":" in choice and choice not in self._roles:
            self._roles[choice] = self._tables(choice, choice)
        return await self.get(choice)

    async def get(self, role: str) -> list[Model]:
        """A role's models. Importing a provider takes seconds, so it is done off the event loop."""
        if role not in self._loaded:
            if reason := self.why_missing(role):
                raise Missing(reason)
            async with self._loading:
                if role not in self._loaded:
                    models = await in_thread(self._load, role)
                    self._loaded[role] = self._noted(models, f"models.{role}")
        return self._loaded[role]

    def _tables(self, role: str, choice: Any) -> list[dict[str, Any]]:
        choices = choice if isinstance(choice, list | tuple) and choice else [choice]
        tables = [_checked(role, each, self._provider_options) for each in choices]
        for table in tables:
            self._note_secrets(table, f"models.{role}")
        return tables

    def _noted(self, models: list[Model], source: str) -> list[Model]:
        for model in models:
            self._note_secrets(vars(model.chat), source)
        return models

    def _load(self, role: str) -> list[Model]:
        """All of them, so that a fallback's bad key shows before the day that it is needed."""
        import_module("goalward._ai.conversation")
        return [model for table in self._roles[role] for model in self._made(dict(table))]

    def _made(self, options: dict[str, Any]) -> list[Model]:
        choice, limits = options.pop("model"), [options.pop(limit) for limit in LIMITS]
        # Roles that name one model with the same limits share them, as they share its quota.
        which = (choice, str(options.get("base_url"))) if isinstance(choice, str) else id(choice)
        limiter = self._limiters.setdefault((which, *limits), Limiter(*limits))
        if not isinstance(choice, str):
            return list(_as_given(choice, limiter))
        provider, _, name = choice.partition(":")
        try:
            return [Model(self._find_provider(provider)(name, **options), provider, name, limiter)]
        except Exception as error:
            raise Missing(f"the model {provider}:{name} can't be set up: {error}") from error


def _as_given(
    chat: Any, limiter: Limiter, falls_back_on: tuple[type[BaseException], ...] = ()
) -> Iterator[Model]:
    """LangChain's `with_fallbacks` is taken apart, since it doesn't tell which model answered."""
    if {"runnable", "fallbacks"} <= vars(chat).keys():
        for each in (chat.runnable, *chat.fallbacks):
            yield from _as_given(each, limiter, (*falls_back_on, *chat.exceptions_to_handle))
        return
    names = (getattr(chat, field, None) for field in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str)), type(chat).__name__)
    yield Model(chat, None, name, limiter, falls_back_on)


def _checked(role: str, choice: Any, providers: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A model's table, with its provider's options and both limits."""
    table = dict(choice) if isinstance(choice, Mapping) else {"model": choice}
    model, owner = table.get("model"), f'the role "{role}"'
    if isinstance(model, str) and all(model.partition(":")):
        table = {**providers.get(model.partition(":")[0], {}), **table}
    elif not hasattr(model, "ainvoke"):
        raise GoalwardError(
            f'The model for {owner} is {model!r}. Write it as "provider:name", such as '
            '"ollama:qwen3" or "openai:gpt-4.1-mini", or pass a LangChain chat model.'
        )
    elif others := sorted(table.keys() - {"model", *LIMITS}):
        raise GoalwardError(
            f"The model for {owner} is already made, so it can't take {others[0]}. "
            "Pass that to its constructor."
        )
    return table | {limit: read_limit(limit, table.get(limit), owner) for limit in LIMITS}
