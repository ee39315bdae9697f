"""Which model fills each role."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from goalward._declarations.errors import GoalwardError, Missing
from goalward._tools.threads import in_thread

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@dataclass(frozen=True)
class Model:
    """A chat model, and what it is called in the journal and in price lists."""

    chat: "BaseChatModel"
    provider: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.provider else self.name


class Models:
    """A role maps to `"provider:name"`, to a table with that as `model`, or to a chat model."""

    def __init__(
        self,
        roles: Mapping[str, Any],
        provider_options: Mapping[str, Mapping[str, Any]],
        find_provider: Callable[[str], Callable[..., "BaseChatModel"]],
        note_secrets: Callable[[object, str], None],
    ) -> None:
        self._roles = {role: _checked(role, choice) for role, choice in roles.items()}
        self._provider_options = provider_options
        self._find_provider = find_provider
        self._loaded: dict[str, Model] = {}
        self._loading = asyncio.Lock()
        self._note_secrets = note_secrets
        for role, choice in self._roles.items():
            note_secrets(choice if isinstance(choice, dict) else vars(choice), f"models.{role}")

    @property
    def roles(self) -> list[str]:
        """The roles that have been given a model."""
        return list(self._roles)

    def why_missing(self, role: str) -> str | None:
        """Why a role can't be filled, as far as can be told without loading its model."""
        choice = self._roles.get(role, {"model": role} if ":" in role else None)
        if choice is None:
            flag = "" if role == "default" else f"{role}="
            return (
                f'no model is set for the role "{role}". Set one with --model {flag}provider:name, '
                f'under [models] in goalward.toml, or with Platform(models={{"{role}": …}}).'
            )
        if isinstance(choice, dict):
            try:
                self._find_provider(choice["model"].partition(":")[0])
            except GoalwardError as error:
                return str(error)
        return None

    async def find(self, choice: "str | BaseChatModel") -> Model:
        """The model of a role, of a `"provider:name"`, or that is given as it is."""
        if not isinstance(choice, str):
            self._note_secrets(vars(choice), type(choice).__name__)
            return _as_given(choice)
        if ":" in choice and choice not in self._roles:
            self._roles[choice] = _checked(choice, choice)
        return await self.get(choice)

    async def get(self, role: str) -> Model:
        """A role's model. Importing a provider takes seconds, so it is done off the event loop."""
        if role not in self._loaded:
            if reason := self.why_missing(role):
                raise Missing(reason)
            async with self._loading:
                if role not in self._loaded:
                    self._loaded[role] = await in_thread(self._load, role)
                    self._note_secrets(vars(self._loaded[role].chat), f"models.{role}")
        return self._loaded[role]

    def _load(self, role: str) -> Model:
        import_module("goalward._ai.conversation")
        choice = self._roles[role]
        if not isinstance(choice, dict):
            return _as_given(choice)
        options = dict(choice)
        provider, _, name = options.pop("model").partition(":")
        options = {**self._provider_options.get(provider, {}), **options}
        try:
            return Model(self._find_provider(provider)(name, **options), provider, name)
        except Exception as error:
            raise Missing(f"the model {provider}:{name} can't be set up: {error}") from error


def _as_given(chat: "BaseChatModel") -> Model:
    name = getattr(chat, "model_name", None) or getattr(chat, "model", None)
    return Model(chat, None, name if isinstance(name, str) else type(chat).__name__)


def _checked(role: str, choice: Any) -> Any:
    if hasattr(choice, "ainvoke"):
        return choice
    table = dict(choice) if isinstance(choice, Mapping) else {"model": choice}
    name = table.get("model")
    if not (isinstance(name, str) and all(name.partition(":"))):
        raise GoalwardError(
            f'The model for the role "{role}" is {name!r}. Write it as "provider:name", such as '
            '"ollama:qwen3" or "openai:gpt-4.1-mini", or pass a LangChain chat model.'
        )
    return table
