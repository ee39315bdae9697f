"""Which agents an agent may start: those that it declares, and those that its code names."""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from goalward._declarations.agents import Agent, declaration_of, is_agent


def children(agent: object) -> list[object]:
    """An agent's declared subagents, then the other agents that its functions mention by name."""
    declared = declaration_of(agent)
    found = [subagent.agent for subagent in declared.subagents]
    found += [value for f in declared.functions for value in _mentioned(f) if is_agent(value)]
    distinct: dict[Agent, object] = {}
    for child in found:
        distinct.setdefault(declaration_of(child), child)
    return [child for declaration, child in distinct.items() if declaration is not declared]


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


def _mentioned(function: Callable[..., Any]) -> Iterator[object]:
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(plain):
        return
    yield from (plain.__globals__[n] for n in _names(plain.__code__) if n in plain.__globals__)
    for cell in plain.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a variable that has yet to be assigned
            continue


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
