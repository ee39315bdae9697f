"""Tells apart the objects that an agent's name can stand for, such as one for each tenant."""

import inspect
import secrets
from contextlib import suppress
from types import MemberDescriptorType
from weakref import finalize

from goalward._declarations.agents import Agent

_TOKENS: dict[int, str] = {}


def state_of(value: object) -> dict[str, object]:
    """An object's attributes as they are stored, with none of its own code run."""
    state: dict[str, object] = {}
    with suppress(AttributeError):
        state |= object.__getattribute__(value, "__dict__")
    for cls in (cls for cls in type(value).__mro__ if "__slots__" in vars(cls)):
        for name, slot in vars(cls).items():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    state[name] = slot.__get__(value)
    return state


def has_state(agent: object) -> bool:
    """Whether another object that is declared alike could behave differently."""
    if isinstance(agent, type):
        return False
    if not isinstance(agent, Agent):
        return bool(state_of(agent).keys() - {"__orig_class__"})
    functions = map(inspect.unwrap, agent.functions)
    is_bound = any(inspect.ismethod(f) or getattr(f, "__closure__", None) for f in functions)
    others = [*(subagent.agent for subagent in agent.subagents), *agent.starts]
    return is_bound or any(map(has_state, [*others, agent._base] if agent._base else others))


def token_of(agent: object) -> str:
    """A name for this very object, which no other has in any process."""
    if id(agent) not in _TOKENS:
        try:
            finalize(agent, _TOKENS.pop, id(agent), None)
        except TypeError:  # Without weak references, its id may come to be another's.
            return secrets.token_hex(8)
        _TOKENS[id(agent)] = secrets.token_hex(8)
    return _TOKENS[id(agent)]
