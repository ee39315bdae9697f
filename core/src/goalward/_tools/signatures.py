"""Reads a tool's parameters as what a model gives, and what a run supplies."""

import inspect
from functools import lru_cache
from types import NoneType
from typing import Annotated, Any, NamedTuple, NotRequired

from pydantic import PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo

from goalward._declarations.blueprint import Service
from goalward._declarations.decorators import ToolMark
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import MISSING, alternatives, resolved_signature, signature_of
from goalward._declarations.generics import bindings_for
from goalward._declarations.interfaces import Context
from goalward._declarations.signatures import read_service
from goalward._journal.events import Data
from goalward._tools.arguments import arguments_adapter, is_hidden
from goalward._tools.callables import Core
from goalward._tools.collecting import collected_form, is_iterable_form

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class ToolSignature(NamedTuple):
    """`arguments` checks what a model gives, unless the tool has a `schema` of its own.

    A model fills a `hidden` parameter only if such a schema lists it, and never a `reserved` one.
    `positional` has the parameters that are not passed by keyword, with their defaults.
    """

    arguments: TypeAdapter[Any] | None
    schema: Data
    hidden: frozenset[str]
    reserved: frozenset[str]
    positional: tuple[tuple[str, Any], ...]
    contexts: tuple[str, ...]
    needs_context: bool
    services: tuple[Service, ...]
    returns: Any
    makes_list: bool


@lru_cache(maxsize=1024)
def read_signature(core: Core, *, mark: ToolMark) -> ToolSignature:
    """What a model gives a function, and what a run does."""
    name = getattr(core.function, "__name__", type(core.function).__name__)
    label = f"The tool {name}"
    signature = open_signature(core, label, mark.scope)
    parameters = list(signature.parameters.values())
    contexts = [p for p in parameters if Context in _members(p)]
    services = tuple(filter(None, map(read_service, parameters)))
    supplied = {*(p.name for p in contexts), *(service.parameter for service in services)}
    own = [p for p in parameters if p.name not in supplied]
    reserved = frozenset(_filled(core, label) | supplied).difference(
        # With `(ctx, /, **arguments)`, a model's argument may be named ctx as well.
        p.name
        for p in contexts
        if p.kind is p.POSITIONAL_ONLY
    )
    try:
        arguments = None if mark.schema else _arguments(name, label, own)
        schema = arguments.json_schema() if arguments else _without(mark.schema or {}, reserved)
    except PydanticUserError as error:
        raise DefinitionError(
            f"{label} has a parameter that JSON can't fill: {error.message.split('. ')[0]}. "
            "Take only data, and services as Provided[…]."
        ) from None
    positional = [p for p in parameters if p.kind is p.POSITIONAL_ONLY]
    # A decorator may look for a first `Context` among the positional arguments.
    if not (positional or core.keywords):
        positional = [p for p in parameters[:1] if p in contexts and p.kind in _BY_POSITION]
    declared = Any if signature.return_annotation is MISSING else signature.return_annotation
    return ToolSignature(
        arguments,
        schema,
        frozenset(p.name for p in own if p.default is not MISSING),
        reserved,
        tuple((p.name, p.default) for p in positional),
        tuple(p.name for p in contexts),
        any(NoneType not in _members(p) for p in contexts),
        services,
        collected_form(declared),
        is_iterable_form(declared),
    )


def open_signature(core: Core, label: str, scope: dict[str, Any] | None) -> inspect.Signature:
    """A function's resolved signature, without the parameters that are filled already."""
    written = _written(core, label)
    taken = [p for p in written.parameters.values() if p.kind in _BY_POSITION][: core.positions]
    filled = core.keywords.union(p.name for p in taken)
    left = written.replace(parameters=[p for n, p in written.parameters.items() if n not in filled])
    bindings = bindings_for(core.function, core.holder)
    return resolved_signature(core.function, label, scope, bindings, left)


def _written(core: Core, label: str) -> inspect.Signature:
    try:
        return signature_of(core.function)
    except (ValueError, TypeError):
        raise DefinitionError(f"{label} has no signature. Call it from a function.") from None


def _filled(core: Core, label: str) -> frozenset[str]:
    """The keywords that would name a parameter which is filled already."""
    taken = list(_written(core, label).parameters.values())[: core.positions]
    return core.keywords.union(p.name for p in taken if p.kind is p.POSITIONAL_OR_KEYWORD)


def _without(schema: Data, names: frozenset[str]) -> Data:
    if names.isdisjoint(schema.get("properties") or ()):
        return schema
    properties = {name: part for name, part in schema["properties"].items() if name not in names}
    required = [name for name in schema.get("required") or () if name not in names]
    return {**schema, "properties": properties, "required": required}


def _members(parameter: inspect.Parameter) -> list[Any]:
    return [form for form, _ in alternatives(parameter.annotation)]


def _arguments(name: str, label: str, parameters: list[inspect.Parameter]) -> TypeAdapter[Any]:
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.kind in _VARIADIC:
            raise DefinitionError(f"{label} is called by keyword, so {parameter} can't be filled.")
        form, default = parameter.annotation, parameter.default
        if is_hidden(form):
            if default is MISSING or isinstance(default, FieldInfo):
                raise DefinitionError(
                    f"{label} hides {parameter.name} from the model, and nothing else fills it. "
                    "Give it a plain default, bind it with functools.partial, or take it as "
                    "Provided[…]."
                )
            continue
        form = Any if form is MISSING else form
        if isinstance(default, FieldInfo):
            fields[parameter.name] = Annotated[form, default]
        else:
            fields[parameter.name] = form if default is MISSING else NotRequired[form]
    return arguments_adapter(name, fields)
