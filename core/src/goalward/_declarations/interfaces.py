"""What the engine supplies to an action that asks for it in its signature."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, overload

from typing_extensions import TypeForm

if TYPE_CHECKING:
    from langchain_core.messages import MessageLikeRepresentation
    from structlog.typing import FilteringBoundLogger

_T = TypeVar("_T")

Prompt: TypeAlias = "str | Sequence[MessageLikeRepresentation]"


class Ai(ABC):
    """The model of the action's role, with the action's tools.

    `tools` adds functions, objects with `@tool` methods, LangChain tools or agents to the `@tool`
    methods of the action's inputs and its `tool_groups`. `only` narrows all of them by name.
    """

    @abstractmethod
    async def create(
        self,
        type: TypeForm[_T],
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> _T:
        """Ask for a validated value of a type. With `T | None`, the model may decline."""

    @abstractmethod
    async def text(
        self,
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> str:
        """Ask for plain text."""

    @abstractmethod
    def stream(
        self,
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> AsyncGenerator[str]:
        """Ask for plain text, and give it in pieces as it arrives. Use it in `async for`."""


class Tools(Protocol):
    """A tool group, for calling its tools with no model."""

    async def call(self, name: str, /, **arguments: Any) -> Any:
        """Call a tool. The call is recorded, and is not made again if the action restarts."""


class Context(ABC):
    """The run that an action is part of."""

    @property
    @abstractmethod
    def key(self) -> str:
        """An idempotency key for this step: the same across its retries and restarts."""

    @property
    @abstractmethod
    def run_id(self) -> str:
        """The id of the run, to which a signal for this step can be sent."""

    @property
    @abstractmethod
    def caller(self) -> Any:
        """The `caller` that the tree's root was started with."""

    @property
    @abstractmethod
    def log(self) -> "FilteringBoundLogger":
        """A structlog logger bound to the run, the agent and the step."""

    @property
    @abstractmethod
    def cancelled(self) -> bool:
        """Whether the run is cancelled. A step that is cut off otherwise may start again."""

    @abstractmethod
    async def ask(
        self, message: str, schema: dict[str, Any], *, name: str = "", approver: str | None = None
    ) -> dict[str, Any] | None:
        """Have a person fill in a form with a flat JSON Schema. `None` means that they declined.

        The action is cut off while it waits, and starts again from its top. `name` tells apart
        questions that read the same, where not all of them would be asked again.
        """

    @abstractmethod
    def bind(self, key: str, value: object, *, type: TypeForm[Any] | None = None) -> None:
        """Keep a value for later steps and children. It is plain JSON unless given a `type`."""

    @overload
    def get(self, key: str, default: Any = None) -> Any: ...

    @overload
    def get(self, key: str, *, type: TypeForm[_T]) -> _T | None: ...

    @abstractmethod
    def get(self, key: str, default: Any = None, *, type: TypeForm[Any] | None = None) -> Any:
        """A copy of what `bind` kept under a key, or `default`."""

    @abstractmethod
    async def once(
        self,
        name: str,
        function: Callable[[], Awaitable[_T]] | Callable[[], _T],
        *,
        type: TypeForm[_T] | None = None,
        repeatable: bool = False,
    ) -> _T:
        """Call a function and record its result, which answers the call if the action restarts.

        The result is plain JSON unless given a `type`. If the function is cut off, a person is
        asked before it is called again, unless it is `repeatable`.
        """

    @abstractmethod
    def tools(self, group: str) -> Tools:
        """One of the action's `tool_groups`."""

    @abstractmethod
    def progress(self, text: str) -> None:
        """Tell whoever watches the run how the step is getting on."""
