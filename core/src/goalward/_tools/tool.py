"""One shape for tools, whether they are functions, methods or LangChain's."""

import inspect
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from goalward._declarations.blueprint import Service
from goalward._declarations.decorators import members, tool_mark
from goalward._declarations.errors import DefinitionError, GoalwardError
from goalward._declarations.interfaces import Context
from goalward._journal.events import Data
from goalward._tools.arguments import (
    BadArguments,
    check_against_schema,
    checked_arguments,
)
from goalward._tools.callables import unwrapped
from goalward._tools.collecting import collecting
from goalward._tools.langchain_tools import read_langchain_tool
from goalward._tools.results import ToolResult
from goalward._tools.services import Services
from goalward._tools.signatures import ToolSignature, read_signature
from goalward._tools.threads import call_any


class CallSite(NamedTuple):
    """What a run supplies to one call of a tool."""

    context: Callable[[], Context]
    services: Services


CALL_SITE: ContextVar[CallSite | None] = ContextVar("call", default=None)


@dataclass(frozen=True)
class Tool:
    """`prepare` checks JSON arguments, and gives the call to make with them.

    `prepare_values` does so for an action's own values, where JSON would alter them.
    `returns` is the type of what the call gives, which for a generator is a list.
    `owner` tells it from another of the same name. One that `delegates` starts a child run.
    Within a run, `site_of` gives what is supplied to the call with some key.
    """

    name: str
    description: str
    schema: Data
    prepare: Callable[[Data], Callable[[], Awaitable[Any]]]
    owner: str = ""
    returns: Any = Any
    confirm: bool = False
    approver: str | None = None
    delegates: bool = False
    max_chars: int | None = None
    services: tuple[Service, ...] = ()
    site_of: Callable[[str], CallSite] | None = None
    prepare_values: Callable[[Data], Callable[[], Awaitable[Any]] | None] = lambda _: None


def tools_of(source: object, owner: str = "") -> list[Tool]:
    """The tools in a callable, a LangChain tool, or an object with `@tool` methods."""
    langchain = sys.modules.get("langchain_core.tools")
    if isinstance(source, Tool):
        return [source]
    if langchain and isinstance(source, langchain.BaseTool):
        return [_from_langchain(source, owner)]
    if inspect.isroutine(source):
        return [_from_function(source, owner)]
    if found := tool_methods(source, owner):
        return found
    if callable(source) and not inspect.isclass(source):
        return [_from_function(source, owner)]
    raise DefinitionError(
        f"{source!r} is not a tool. Pass a function or another callable, an object with @tool "
        "methods, a LangChain tool or an agent."
    )


def tool_methods(value: object, owner: str = "") -> list[Tool]:
    """An object's `@tool` methods, bound to it."""
    cls: type = type(value)
    owner = owner or cls.__name__
    return [_from_function(getattr(value, name), owner) for name in _tool_method_names(cls)]


@lru_cache(maxsize=1024)
def _tool_method_names(cls: type) -> list[str]:
    return [name for name, member in members(cls).items() if tool_mark(member)]


def _from_function(function: Callable[..., Any], owner: str) -> Tool:
    found = unwrapped(function)
    name, mark, signature = found.name, found.mark, read_signature(found.core, mark=found.mark)

    async def run(given: Data) -> Any:
        site, services = CALL_SITE.get(), signature.services
        if site is None and (signature.needs_context or services):
            raise GoalwardError(f"{name} takes a Context or a service, so only a run can call it.")
        contexts = {parameter: site and site.context() for parameter in signature.contexts}

        def call(**made: Any) -> Any:
            return _call(function, signature, given, contexts | made)

        whole = collecting(call, name, is_async=found.is_async, makes_list=signature.makes_list)
        return await (
            site.services.call(whole, services, {}) if site and services else call_any(whole)
        )

    def prepare(given: Data) -> Callable[[], Awaitable[Any]]:
        if signature.arguments:
            return partial(run, checked_arguments(name, signature.arguments, given))
        check_against_schema(name, signature.schema, given, signature.hidden, signature.reserved)
        for missing in (f for f in signature.schema.get("required") or () if f not in given):
            raise BadArguments(f"The arguments of {name} are not valid: {missing} is required")
        return partial(run, given)

    def prepare_values(values: Data) -> Callable[[], Awaitable[Any]] | None:
        with suppress(ValidationError):  # They may yet fit as JSON, or else `prepare` says why not.
            if signature.arguments:
                return partial(run, signature.arguments.validate_python(values))
        return None

    return Tool(
        name,
        found.docstring if mark.description is None else mark.description,
        signature.schema,
        prepare,
        owner,
        Any if signature.returns is ToolResult else signature.returns,
        confirm=mark.confirm,
        approver=mark.approver,
        max_chars=mark.max_chars,
        services=signature.services,
        prepare_values=prepare_values,
    )


def _call(
    function: Callable[..., Any], signature: ToolSignature, given: Data, supplied: Data
) -> Any:
    """Call a function with what a model gave, and what a run supplied."""
    given, supplied = dict(given), dict(supplied)
    positional = [
        (supplied if name in supplied else given).pop(name, default)
        for name, default in signature.positional
    ]
    return function(*positional, **given, **supplied)


def _from_langchain(tool: Any, owner: str) -> Tool:
    schema, hidden, returns = read_langchain_tool(tool)

    async def run(given: Data) -> Any:
        # LangChain may add to the dict that it is given, and that one is recorded.
        call = partial(tool.ainvoke, dict(given))
        return await collecting(call, tool.name, is_async=True)()

    def prepare(given: Data) -> Callable[[], Awaitable[Any]]:
        check_against_schema(tool.name, schema, given, hidden)
        if given.get("type") == "tool_call":
            # LangChain would take its `args` for the arguments, past the check above.
            raise BadArguments(f'The arguments of {tool.name} can\'t have "type": "tool_call".')
        return partial(run, given)

    return Tool(tool.name, tool.description, schema, prepare, owner, returns)
