"""Which agents an agent may start: those that it declares, and those that its code names."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from goalward._declarations.agents import Agent, declaration_of, is_agent
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.generics import UnfilledVariable


def children(agent: object) -> list[object]:
    """An agent's declared subagents, then the other agents that its functions mention by name."""
    declared = declaration_of(agent)
    found = [subagent.agent for subagent in declared.subagents]
    found += [value for f in declared.functions for value in mentioned_by(f) if can_run(value)]
    distinct: dict[Agent, object] = {}
    for child in found:
        distinct.setdefault(declaration_of(child), child)
    return [child for declaration, child in distinct.items() if declaration is not declared]


def can_run(candidate: object) -> bool:
    """Whether it is an agent, and not the `Flow` that some code names to make `Flow[Account]`."""
    if not is_agent(candidate):
        return False
    if isinstance(candidate, type) and vars(candidate).get("__parameters__"):
        try:
            blueprint_of(candidate)
        except DefinitionError as error:
            return not isinstance(error, UnfilledVariable)
    return True


def descendants(agent: object) -> list[object]:
    """An agent's children, and theirs, each once."""
    found: dict[Agent, object] = {declaration_of(agent): agent}
    pending = [agent]
    while pending:
        for child in children(pending.pop(0)):
            if declaration_of(child) not in found:
                found[declaration_of(child)] = child
                pending.append(child)
    return list(found.values())[1:]


def mentioned_by(function: Callable[..., Any]) -> Iterator[object]:
    """What a function names, itself or through its closures and the helpers in its module."""
    pending, seen = [function], set()
    while pending:
        plain = inspect.unwrap(getattr(helper := pending.pop(), "__func__", helper))
        if not inspect.isfunction(plain) or plain in seen:
            continue
        seen.add(plain)
        names = list(names_in(plain.__code__))
        named = [plain.__globals__[name] for name in names if name in plain.__globals__]
        modules = [vars(value) for value in named if inspect.ismodule(value)]
        enclosed = list(_enclosed(plain))
        yield from (*named, *enclosed, *(m[name] for m in modules for name in names if name in m))
        pending += filter(inspect.isfunction, enclosed)
        pending += (
            f for f in named if inspect.isfunction(f) and f.__globals__ is plain.__globals__
        )


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has yet to be assigned
            yield cell.cell_contents


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names, its inner functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
