"""One shape for tools, whether they are functions, methods or LangChain's."""

import inspect
import sys
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from goalward._declarations.blueprint import Service
from goalward._declarations.codec import describe
from goalward._declarations.decorators import ToolMark, members, tool_mark
from goalward._declarations.errors import DefinitionError, GoalwardError
from goalward._declarations.forms import MISSING, resolved_signature
from goalward._declarations.interfaces import Context
from goalward._declarations.signatures import read_service
from goalward._kernel.events import Data
from goalward._tools.services import Services
from goalward._tools.threads import call_any


class CallSite(NamedTuple):
    """What a run supplies to one call of a tool."""

    context: Callable[[], Context]
    services: Services


CALL_SITE: ContextVar[CallSite | None] = ContextVar("call", default=None)


class ToolSignature(NamedTuple):
    """`arguments` checks what a model gives. `context` is the type of a first `Context`, if any."""

    arguments: TypeAdapter[Any] | None
    schema: Data
    returns: Any
    context: Any
    services: tuple[Service, ...]


class BadArguments(GoalwardError):
    """A tool was called with arguments that don't fit its schema."""


@dataclass(frozen=True)
class Tool:
    """`prepare` checks JSON arguments, and gives the call to make with them.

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
    delegates: bool = False
    max_chars: int | None = None
    services: tuple[Service, ...] = ()
    site_of: Callable[[str], CallSite] | None = None


def tools_of(source: object, owner: str = "") -> list[Tool]:
    """The tools in a function, a LangChain tool, or an object with `@tool` methods."""
    langchain = sys.modules.get("langchain_core.tools")
    if isinstance(source, Tool):
        return [source]
    if langchain and isinstance(source, langchain.BaseTool):
        return [_from_langchain(source, owner)]
    if inspect.isroutine(source):
        return [_from_function(source, owner)]
    if found := tool_methods(source, owner):
        return found
    raise DefinitionError(
        f"{source!r} is not a tool. Pass a function, an object with @tool methods, "
        "a LangChain tool or an agent."
    )


def tool_methods(value: object, owner: str = "") -> list[Tool]:
    """An object's `@tool` methods, bound to it."""
    cls: type = type(value)
    owner = owner or cls.__name__
    return [_from_function(getattr(value, name), owner) for name in _tool_method_names(cls)]


def checked_arguments(
    name: str, arguments: TypeAdapter[Any], given: Data, extra: Literal["forbid"] | None = None
) -> Any:
    """A call's arguments as Python values."""
    try:
        return arguments.validate_json(to_json(given), extra=extra)
    except ValidationError as error:
        raise BadArguments(f"The arguments of {name} are not valid: {describe(error)}") from None


def arguments_adapter(name: str, fields: dict[str, Any]) -> TypeAdapter[Any]:
    """A validator for an object with these fields and no others."""
    shape = TypedDict(name, fields)  # type: ignore[misc]
    return TypeAdapter(with_config(ConfigDict(extra="forbid"))(shape))


@lru_cache(maxsize=1024)
def _tool_method_names(cls: type) -> list[str]:
    return [name for name, member in members(cls).items() if tool_mark(member)]


def _from_function(function: Callable[..., Any], owner: str) -> Tool:
    mark = tool_mark(function) or ToolMark()
    name = mark.name or function.__name__
    plain = getattr(function, "__func__", function)
    signature = read_signature(plain, is_bound=plain is not function)
    arguments, schema, returns, context, services = signature

    async def run(given: Data) -> Any:
        site = CALL_SITE.get()
        if site is None and (context is Context or services):
            raise GoalwardError(f"{name} takes a Context or a service, so only a run can call it.")
        call = function if context is None else partial(function, site and site.context())
        if site and services:
            return await site.services.call(call, services, given)
        return await call_any(call, **given)

    def prepare(given: Data) -> Callable[[], Awaitable[Any]]:
        if arguments:
            return partial(run, checked_arguments(name, arguments, given))
        if missing := [str(field) for field in schema.get("required") or () if field not in given]:
            raise BadArguments(f"The arguments of {name} are not valid: {missing[0]} is required")
        return partial(run, given)

    text = inspect.getdoc(function) or "" if mark.description is None else mark.description
    options: Data = {"confirm": mark.confirm, "max_chars": mark.max_chars, "services": services}
    return Tool(name, text, schema, prepare, owner, returns, **options)


@lru_cache(maxsize=1024)
def read_signature(function: Callable[..., Any], *, is_bound: bool) -> ToolSignature:
    """What a model gives a function, and what a run does."""
    label = f"The tool {function.__name__}"
    mark = tool_mark(function) or ToolMark()
    signature = resolved_signature(function, label, mark.scope)
    returns = Any if signature.return_annotation is MISSING else signature.return_annotation
    parameters = list(signature.parameters.items())[is_bound:]
    context = None
    if parameters and parameters[0][1].annotation in (Context, Context | None):
        context = parameters.pop(0)[1].annotation
    services = tuple(filter(None, (read_service(parameter) for _, parameter in parameters)))
    parameters = [(name, p) for name, p in parameters if not read_service(p)]
    if mark.schema is not None:
        return ToolSignature(None, mark.schema, returns, context, services)
    fields = {}
    for name, parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(f"{label} is called by keyword, so {parameter} can't be filled.")
        form = Any if parameter.annotation is MISSING else parameter.annotation
        fields[name] = form if parameter.default is MISSING else NotRequired[form]
    try:
        arguments = arguments_adapter(function.__name__, fields)
        schema = arguments.json_schema()
    except PydanticUserError as error:
        raise DefinitionError(
            f"{label} has a parameter that JSON can't fill: {error.message.split('. ')[0]}. "
            "Take only data, and services as Provided[…]."
        ) from None
    return ToolSignature(arguments, schema, returns, context, services)


def _from_langchain(tool: Any, owner: str) -> Tool:
    from langchain_core.utils.function_calling import convert_to_openai_function

    schema = convert_to_openai_function(tool).get("parameters", {"type": "object"})
    return Tool(
        tool.name, tool.description, schema, lambda given: partial(tool.ainvoke, given), owner
    )
