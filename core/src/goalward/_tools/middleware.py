"""What middleware is shown of a call, and what the layers that make calls need of it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias

from pydantic_core import to_jsonable_python

from goalward._declarations.errors import GoalwardError
from goalward._journal.events import Data

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage, MessageLikeRepresentation

Method: TypeAlias = Literal["model_call", "tool_call"]


@dataclass(frozen=True, kw_only=True)
class _Request:
    agent: str
    step: str
    caller: Any
    run_id: str


@dataclass(frozen=True, kw_only=True)
class ModelRequest(_Request):
    """A request on its way to a model. `tools` has the names of those that it is offered."""

    model: str
    # What middleware is there to hide must not be in the text of an error.
    messages: "list[BaseMessage]" = field(repr=False)
    tools: tuple[str, ...] = ()
    stream: bool = False

    def replace(self, *, messages: "Iterable[MessageLikeRepresentation]") -> Self:
        """The same request with other messages."""
        from langchain_core.messages import convert_to_messages

        listed = [messages] if isinstance(messages, str) else messages
        return replace(self, messages=convert_to_messages(listed))


@dataclass(frozen=True, kw_only=True)
class ToolRequest(_Request):
    """A call on its way to a tool. `arguments` are JSON, which the tool has yet to check."""

    tool: str
    arguments: dict[str, Any] = field(repr=False)

    def replace(self, *, arguments: Mapping[str, Any]) -> Self:
        """The same call with other arguments."""
        return replace(self, arguments=to_jsonable_python(dict(arguments)))


class Stopped(GoalwardError):
    """Middleware has blocked a call, or has failed. The call's record is yet to be made."""

    def __init__(self, message: str, *, is_blocked: bool) -> None:
        super().__init__(message)
        self.is_blocked = is_blocked


class Chain(Protocol):
    """A platform's middleware, for the calls of one step, condition or planner."""

    @property
    def origin(self) -> Data:
        """The fields that every request has."""

    def sees(self, method: Method) -> bool:
        """Whether any middleware has a method."""

    async def model_call(
        self, request: ModelRequest, send: Callable[[ModelRequest], Awaitable["AIMessage"]]
    ) -> "AIMessage":
        """The reply that gets through. It raises `Stopped`, or what `send` did."""

    def raise_if_stopped(self, record: Mapping[str, Any]) -> None:
        """Raise what the action gets for a call that middleware has stopped."""
