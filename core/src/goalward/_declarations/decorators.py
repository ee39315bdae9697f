"""The decorators for functions. Each leaves a mark, and returns the function as it was."""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal, TypeVar, Unpack, overload

from goalward._declarations.errors import DefinitionError
from goalward._declarations.options import (
    ActionOptions,
    GoalOptions,
    Options,
    checked_approver,
    read_options,
)

_F = TypeVar("_F", bound=Callable[..., Any])

_STEP_MARK = "__goalward_step__"
_TOOL_MARK = "__goalward_tool__"
_TYPING_MODULES = ("typing", "typing_extensions", "types")


@dataclass(frozen=True)
class StepMark:
    """Marks an action, goal or condition. `scope` has the local types that it may name."""

    kind: Literal["action", "goal", "condition"]
    options: Options
    scope: dict[str, Any]
    otherwise: str | None = None


@dataclass(frozen=True, eq=False)
class ToolMark:
    """Marks a tool."""

    name: str | None = None
    confirm: bool = False
    scope: dict[str, Any] | None = None
    description: str | None = None
    schema: dict[str, Any] | None = None
    max_chars: int | None = None
    approver: str | None = None


@overload
def action(function: _F, /) -> _F: ...
@overload
def action(**options: Unpack[ActionOptions]) -> Callable[[_F], _F]: ...
def action(function: Any = None, /, **options: Any) -> Any:
    """Declare a step. Its parameters are what it needs, and its return type is what it makes."""
    return _marker("action", function, options)


@overload
def goal(function: _F, /) -> _F: ...
@overload
def goal(**options: Unpack[GoalOptions]) -> Callable[[_F], _F]: ...
def goal(function: Any = None, /, **options: Any) -> Any:
    """Declare a step that a run aims for. It is reached when it has returned a value."""
    return _marker("goal", function, options)


@overload
def condition(function: _F, /) -> _F: ...
@overload
def condition(*, otherwise: str | None = None) -> Callable[[_F], _F]: ...
def condition(function: Any = None, /, *, otherwise: str | None = None) -> Any:
    """Declare a test of blackboard values, which steps name in `pre` and `post`.

    `otherwise` tells a person why it is false. It is formatted with the condition's inputs.
    """
    if not (otherwise is None or (isinstance(otherwise, str) and otherwise.strip())):
        raise DefinitionError(f"otherwise={otherwise!r} must be a message, such as 'It is late.'")
    return _marker("condition", function, {}, otherwise)


@overload
def tool(function: _F, /) -> _F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: dict[str, Any] | None = None,
    confirm: bool = False,
    approver: str | None = None,
    max_chars: int | None = None,
) -> Callable[[_F], _F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    schema: dict[str, Any] | None = None,
    confirm: bool = False,
    approver: str | None = None,
    max_chars: int | None = None,
) -> Any:
    """Let a model call a method or function. With `confirm`, a person approves each call.

    `schema` is a JSON Schema that replaces the signature's, for a function of `**arguments`. A
    model sees only the first `max_chars` characters of a result. A first parameter of type
    `Context` gets the context of the call.
    """
    if not (schema is None or (isinstance(schema, dict) and schema.get("type") == "object")):
        raise DefinitionError('A tool\'s schema is a dict, with "type": "object".')
    if not (max_chars is None or (type(max_chars) is int and max_chars > 0)):
        raise DefinitionError(f"max_chars is a whole number above 0, not {max_chars!r}.")
    if checked_approver(approver) and not confirm:
        raise DefinitionError("A tool with an approver needs confirm=True, or nobody is asked.")
    made = ToolMark(name, confirm, _local_types(), description, schema, max_chars, approver)

    def mark(target: _F) -> _F:
        setattr(_function_of("tool", target), _TOOL_MARK, made)
        return target

    return mark if function is None else mark(function)


def step_mark(candidate: object) -> StepMark | None:
    """The mark of `@action`, `@goal` or `@condition`, if there is one."""
    mark = getattr(getattr(candidate, "__func__", candidate), _STEP_MARK, None)
    return mark if isinstance(mark, StepMark) else None


def tool_mark(candidate: object) -> ToolMark | None:
    """The mark of `@tool`, if there is one."""
    mark = getattr(getattr(candidate, "__func__", candidate), _TOOL_MARK, None)
    return mark if isinstance(mark, ToolMark) else None


def members(cls: type) -> dict[str, Any]:
    """A class's attributes as declared, those of its bases first, with no descriptor run."""
    return {name: member for base in cls.__mro__[::-1] for name, member in vars(base).items()}


def _marker(
    kind: Literal["action", "goal", "condition"],
    function: Any,
    given: dict[str, Any],
    otherwise: str | None = None,
) -> Any:
    scope = _local_types()

    def mark(target: _F) -> _F:
        plain = _function_of(kind, target)
        options = read_options(plain.__name__, given, is_goal=kind == "goal")
        setattr(plain, _STEP_MARK, StepMark(kind, options, scope, otherwise))
        return target

    return mark if function is None else mark(function)


def _function_of(decorator: str, target: object) -> Any:
    plain = getattr(target, "__func__", target)
    # A tool may be a partial or a callable object, which `name` can name.
    has_name = hasattr(plain, "__name__") or decorator == "tool"
    if not callable(plain) or inspect.isclass(plain) or not has_name:
        raise DefinitionError(
            f"@{decorator} goes on a function, not on {target!r}. Give its options by keyword."
        )
    return plain


def _local_types() -> dict[str, Any]:
    """The types defined around a declaration, which postponed annotations can't otherwise find."""
    return {
        name: value
        for frame in reversed(list(_declaring_frames()))
        for name, value in frame.f_locals.items()
        if isinstance(value, type) or type(value).__module__ in _TYPING_MODULES
    }


def _declaring_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    while frame and frame.f_locals is not frame.f_globals:
        yield frame
        # A class body sees the function around it; a function doesn't see its caller.
        code = frame.f_code
        is_function = code.co_flags & inspect.CO_OPTIMIZED
        # `class Flow[T]` puts a hidden function between the two.
        is_hidden = code.co_name.startswith("<generic parameters")
        frame = None if is_function and not is_hidden else frame.f_back
