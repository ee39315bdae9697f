"""Agents, whether written as classes or assembled from functions."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, Unpack, get_origin, overload

from goalward._declarations.decorators import members, step_mark
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import signature_of
from goalward._declarations.generics import subscripts_make_subclasses
from goalward._declarations.options import ActionOptions, read_options
from goalward._declarations.vocabulary import PlannerType

_C = TypeVar("_C", bound=type)

_AGENT_MARK = "__goalward_agent__"


class Agent:
    """An agent made of functions that are decorated with `@action`, `@goal` or `@condition`.

    `starts` has the agents that its steps run, where their code doesn't name them.
    """

    _base: object = None
    """The class or instance that this agent extends, on which its methods are called."""

    def __init__(
        self,
        name: str,
        functions: Iterable[Callable[..., Any]] = (),
        *,
        description: str = "",
        planner: object = PlannerType.GOAP,
        subagents: Iterable[object] = (),
        read_only: bool = False,
        starts: Iterable[object] = (),
    ) -> None:
        if not isinstance(name, str) or not name:
            raise DefinitionError('An agent starts with its name: Agent("name", [functions]).')
        if not isinstance(read_only, bool):
            raise DefinitionError(f"{name} has read_only={read_only!r}. It must be True or False.")
        self.name = name
        self.read_only = read_only
        self.functions = tuple(functions)
        self.description = description
        self.planner = planner
        self.subagents = tuple(s if isinstance(s, Subagent) else Subagent(s) for s in subagents)
        self.starts = tuple(starts)
        for started in self.starts:
            declaration_of(started)
        for function in self.functions:
            if step_mark(function) is None:
                raise DefinitionError(
                    f"{name} lists {getattr(function, '__name__', function)!r}, which is not "
                    "decorated. Put @action, @goal or @condition on it."
                )

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"


class ClassAgent(Agent):
    """The agent that a decorated class declares. Its instances share it."""

    def __init__(self, cls: type, name: str, **options: Any) -> None:
        marked = {name: member for name, member in members(cls).items() if step_mark(member)}
        for attribute, member in members(cls).items():
            overridden = (vars(base).get(attribute) for base in cls.__mro__[1:])
            if callable(member) and attribute not in marked and any(map(step_mark, overridden)):
                raise DefinitionError(
                    f"{name}.{attribute} overrides a step or condition, but has no decorator. "
                    f"Repeat the decorator or, to remove it, write `{attribute} = None`."
                )
        super().__init__(name, [getattr(cls, attribute) for attribute in marked], **options)
        self.cls = cls
        self.methods = frozenset(
            member
            for member in marked.values()
            if not isinstance(member, staticmethod | classmethod)
        )


class Subagent:
    """An agent as a step of another: it needs its goal's inputs, and gives its result."""

    def __init__(
        self,
        agent: object,
        *,
        name: str | None = None,
        goal: Any = None,
        **options: Unpack[ActionOptions],
    ) -> None:
        self.agent = agent
        self.name = name or declaration_of(agent).name
        self.goal = goal
        self._options = read_options(self.name, dict(options), is_goal=False)


class Each(Subagent):
    """A subagent that runs for each item of a list, with at most `limit` items at work.

    `over` is the list's type or name, and `into` is the subagent's parameter that an item fills.
    Both are needed only where the signatures leave that open.
    """

    def __init__(
        self,
        agent: object,
        *,
        limit: int = 8,
        over: Any = None,
        into: str | None = None,
        name: str | None = None,
        goal: Any = None,
        **options: Unpack[ActionOptions],
    ) -> None:
        super().__init__(agent, name=name, goal=goal, **options)
        if type(limit) is not int or limit < 1:
            raise DefinitionError(f"{self.name} has limit={limit!r}. It must be 1 or more.")
        self.limit, self.over, self.into = limit, over, into


@overload
def agent(cls: _C, /) -> _C: ...
@overload
def agent(
    *,
    name: str | None = None,
    description: str | None = None,
    planner: object = PlannerType.GOAP,
    subagents: Iterable[object] = (),
    read_only: bool = False,
) -> Callable[[_C], _C]: ...
def agent(
    cls: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    planner: object = PlannerType.GOAP,
    subagents: Iterable[object] = (),
    read_only: bool = False,
) -> Any:
    """Declare a class as an agent. It is named after the class, and described by its docstring.

    `read_only` is the default for its steps, other than those with a guard or an `undo`.
    """

    def mark(target: _C) -> _C:
        if not inspect.isclass(target):
            raise DefinitionError(
                f"@agent goes on a class, not on {target!r}. Give its options by keyword; "
                'for plain functions, write Agent("name", [functions]).'
            )
        declared = ClassAgent(
            target,
            name or target.__name__,
            description=description or inspect.cleandoc(target.__doc__ or ""),
            planner=planner,
            subagents=subagents,
            read_only=read_only,
        )
        setattr(target, _AGENT_MARK, declared)
        subscripts_make_subclasses(target)
        return target

    return mark if cls is None else mark(cls)


def is_agent(candidate: object) -> bool:
    """Whether it is an `Agent`, a class with `@agent` on it, or an instance of one."""
    cls = candidate if isinstance(candidate, type) else type(candidate)
    return isinstance(candidate, Agent) or hasattr(cls, _AGENT_MARK)


def declaration_of(candidate: object) -> Agent:
    """The `Agent` behind a class, an instance or an `Agent`."""
    if isinstance(candidate, Agent):
        return candidate
    cls = candidate if isinstance(candidate, type) else type(candidate)
    declared: ClassAgent | None = getattr(cls, _AGENT_MARK, None)
    if declared is None and hasattr(get_origin(candidate), _AGENT_MARK):
        raise DefinitionError(
            f"{candidate} can only be a base class. Give each of its type variables a type, "
            "without quotes, or pass a subclass of it."
        )
    if declared is None:
        raise DefinitionError(
            f"{getattr(candidate, '__name__', candidate)!r} is not an agent. Pass a class with "
            '@agent on it, an instance of one, or Agent("name", [functions]).'
        )
    if declared.cls is not cls:
        # A subclass keeps its base's options, and has steps of its own.
        origin, bracket, arguments = cls.__name__.partition("[")
        is_filled_in = bracket and origin == declared.cls.__name__
        inherit = agent(
            name=f"{declared.name}[{arguments}" if is_filled_in else None,
            description=declared.description,
            planner=declared.planner,
            subagents=declared.subagents,
            read_only=declared.read_only,
        )
        return declaration_of(inherit(cls))
    return declared


def instance_of(candidate: object) -> object:
    """What an agent's methods are called on. A class is instantiated with no arguments."""
    if not isinstance(candidate, type):
        return candidate
    try:
        signature_of(candidate).bind()
    except TypeError as error:
        name = candidate.__name__
        raise DefinitionError(
            f"{name} can't be made without arguments: {error}. Pass an instance, {name}(…), "
            "in place of the class."
        ) from None
    return candidate()
