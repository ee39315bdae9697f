"""What an action returns to have a subagent, a person, the clock or a signal supply its result."""

from collections.abc import Coroutine, Generator
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, Literal, Protocol, TypeVar, overload

from typing_extensions import TypeForm

from goalward._declarations.errors import GoalwardError
from goalward._declarations.options import checked_approver
from goalward._declarations.times import Duration, checked_expiry, checked_time

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


class Delegator(Protocol):
    """The running action, as `RunSubagent` sees it."""

    unused: set["RunSubagent[Any]"]

    async def delegate(self, request: "RunSubagent[Any]") -> Any:
        """Run the child, and return its result."""


current_action: ContextVar[Delegator | None] = ContextVar("goalward_action", default=None)


class RunSubagent(Coroutine[Any, None, _T_co], Generic[_T_co]):
    """A child run. Return it to hand over, or await it to use its result.

    `goal` is a type, a goal's name or an output's name. With no `inputs`, the child gets those
    of the calling action.
    """

    @overload
    def __init__(
        self: "RunSubagent[Any]", agent: object, goal: str | None = None, *inputs: object
    ) -> None: ...

    @overload
    def __init__(self, agent: object, goal: TypeForm[_T_co], *inputs: object) -> None: ...

    def __init__(self, agent: object, goal: Any = None, *inputs: object) -> None:
        self.agent = agent
        self.goal = goal
        self.inputs = inputs
        if action := current_action.get():
            action.unused.add(self)

    def __await__(self) -> Generator[Any, None, _T_co]:
        action = current_action.get()
        if action is None:
            raise GoalwardError(
                "RunSubagent can be awaited only in an action that a platform is running. "
                "Elsewhere, use platform.run(agent, *inputs)."
            )
        return action.delegate(self).__await__()

    # With these three it is a coroutine, as `create_task` and `TaskGroup` require.

    def send(self, value: None, /) -> Any:
        return self._as_a_task.send(value)

    def throw(self, error: Any, /, *details: Any) -> Any:
        return self._as_a_task.throw(error, *details)

    def close(self) -> None:
        self._as_a_task.close()

    @cached_property
    def _as_a_task(self) -> Generator[Any, None, _T_co]:
        return self.__await__()


@dataclass(frozen=True)
class WaitFor(Generic[_T_co]):
    """A wait for a person, a time or a signal. Returning it ends the action's code.

    A question or a signal may `expire`, and a question may be for an `approver` alone.
    """

    message: str
    value: Any = None
    form_type: Any = None
    kind: Literal["question", "time", "signal"] = "question"
    until: datetime | Duration | None = None
    approver: str | None = None

    @staticmethod
    def confirm(
        value: _T, message: str, *, expires: Duration | None = None, approver: str | None = None
    ) -> "WaitFor[_T]":
        """Have a person approve a value."""
        until, approver = checked_expiry(expires), checked_approver(approver)
        return WaitFor(message, value=value, until=until, approver=approver)

    @staticmethod
    def form(
        type: TypeForm[_T],
        message: str,
        *,
        expires: Duration | None = None,
        approver: str | None = None,
    ) -> "WaitFor[_T]":
        """Have a person fill in a value of a type."""
        until, approver = checked_expiry(expires), checked_approver(approver)
        return WaitFor(message, form_type=type, until=until, approver=approver)

    @overload
    @staticmethod
    def time(when: datetime | Duration) -> "WaitFor[None]": ...

    @overload
    @staticmethod
    def time(when: datetime | Duration, value: _T) -> "WaitFor[_T]": ...

    @staticmethod
    def time(when: datetime | Duration, value: Any = None) -> "WaitFor[Any]":
        """End the step with a value, at a time or after a length of time."""
        return WaitFor("", value=value, kind="time", until=checked_time(when))

    @staticmethod
    def signal(type: TypeForm[_T], *, expires: Duration | None = None) -> "WaitFor[_T]":
        """Take the step's result from `platform.signal`."""
        return WaitFor("", form_type=type, kind="signal", until=checked_expiry(expires))
