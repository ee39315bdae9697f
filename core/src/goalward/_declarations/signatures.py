"""Reads parameters as preconditions, and return types as effects."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import product
from types import NoneType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from goalward._declarations.blueprint import Branch, Call, Need, Product, Service
from goalward._declarations.errors import DefinitionError
from goalward._declarations.field_defaults import honouring_fields, plain_parameter
from goalward._declarations.forms import (
    MISSING,
    alternatives,
    is_async,
    is_standard,
    union_of,
    without_marks,
)
from goalward._declarations.handovers import RunSubagent, WaitFor
from goalward._declarations.interfaces import Ai, Context
from goalward._declarations.type_names import TypeNames, is_name_key, name_key
from goalward._declarations.vocabulary import Mark, Named


class Returns(NamedTuple):
    """What a return type promises. `asked` has the types that it may get from a person."""

    branches: tuple[Branch, ...]
    may_be_none: bool
    asked: tuple[Any, ...]


def read_call(
    function: Callable[..., Any],
    signature: inspect.Signature,
    label: str,
    types: TypeNames,
    *,
    takes_self: bool,
    by_name: Collection[tuple[str, str]] = (),
) -> Call:
    """Sort a function's parameters into needs, and the `Ai`, `Context` and services it is given.

    A parameter goes by its name if that is in `by_name`, paired with the key of its type.
    """
    needs: list[Need] = []
    services: list[Service] = []
    supplied: dict[str, Any] = {}
    written = list(signature.parameters.values())[takes_self:]
    for parameter in written:
        _check_parameter(parameter, label)
    parameters = [plain_parameter(parameter) for parameter in written]
    for parameter in parameters:
        name, annotation = parameter.name, parameter.annotation
        forms = [form for form, _ in alternatives(annotation)]
        has_default = parameter.default is not MISSING
        if service := read_service(parameter):
            services.append(service)
        elif Ai in forms:
            supplied |= {"ai": name, "needs_ai": not (NoneType in forms or has_default)}
        elif Context in forms:
            supplied["context"] = name
        else:
            need = read_need(name, annotation, types, has_default)
            if not need.gathers and any((name, key) in by_name for key in need.keys):
                need = read_need(name, Annotated[annotation, Named(name)], types, has_default)
            needs.append(need)
    supplied["services"] = tuple(services)
    if "ai" in supplied and not is_async(function):
        raise DefinitionError(f"{label} takes Ai, whose calls are awaited. Make it `async def`.")
    function = honouring_fields(function, parameters, label)
    return Call(function, tuple(needs), takes_self, is_async(function), **supplied)


def read_service(parameter: inspect.Parameter) -> Service | None:
    """The service that a parameter asks for, if it is `Provided`."""
    members = list(alternatives(parameter.annotation))
    forms = [form for form, marks in members if Mark.PROVIDED in marks and form is not NoneType]
    if not forms:
        return None
    has_default = parameter.default is not MISSING
    is_required = len(forms) == len(members) and not has_default
    return Service(parameter.name, union_of(forms), is_required, has_default)


def twins_in(call: Call) -> set[tuple[str, str]]:
    """The parameters that one value would fill along with another, each with its type's key."""
    single = [need for need in call.needs if not need.gathers]
    counts = Counter(key for need in single for key in need.keys if not is_name_key(key))
    return {(need.parameter, key) for need in single for key in need.keys if counts[key] > 1}


def read_need(parameter: str, annotation: Any, types: TypeNames, has_default: bool = False) -> Need:
    """What the blackboard must hold to fill one parameter."""
    members = list(alternatives(annotation))
    present = [(form, marks) for form, marks in members if form is not NoneType]
    required = len(present) == len(members) and not has_default
    needs_all = any(Mark.ALL in marks for _, marks in present)
    gathers = needs_all or any(Mark.SOME in marks for _, marks in present)
    if gathers:
        present = list(alternatives(get_args(present[0][0])[0]))
    keys = [_key(parameter, form, marks, types) for form, marks in present]
    form = union_of([without_marks(form) for form, _ in present] or [NoneType])
    types.name(form)
    distinct = tuple(dict.fromkeys(keys))
    return Need(parameter, distinct, form, annotation, required, gathers, has_default, needs_all)


def read_returns(annotation: Any, output: str | None, label: str, types: TypeNames) -> Returns:
    """The ways in which a step can return."""
    if annotation is MISSING:
        raise DefinitionError(
            f"{label} has no return type, so no plan can use it. Annotate what it returns, "
            "or write `-> None` if it only posts a flag."
        )
    asked = [get_args(f)[0] for f, _ in alternatives(annotation) if get_origin(f) is WaitFor]
    members = list(_unwrapped(annotation, label))
    present = [(form, marks) for form, marks in members if form is not NoneType]
    if len(present) > 1 and all(is_standard(form) and not marks for form, marks in present):
        present = [(union_of([form for form, _ in present]), ())]
    branches = [b for form, marks in present for b in _branches(form, marks, output, label, types)]
    unique = {tuple(place and place.keys for place in b.places): b for b in branches}
    may_be_none = bool(present) and any(form is NoneType for form, _ in members)
    return Returns(tuple(unique.values()) or (Branch(()),), may_be_none, tuple(asked))


def _check_parameter(parameter: inspect.Parameter, label: str) -> None:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise DefinitionError(
            f"{label}: the parameter {parameter.name} is {parameter.kind.description}. "
            "Inputs are passed by name, so make it an ordinary parameter."
        )
    if parameter.annotation is MISSING:
        raise DefinitionError(
            f"{label}: the parameter {parameter.name} has no type. Annotate it, since types "
            "decide what a step is given."
        )


def _key(parameter: str, form: Any, marks: tuple[Any, ...], types: TypeNames) -> str:
    own, *_ = types.keys(without_marks(form))
    name = _name_in(marks) or (parameter if is_standard(form) else None)
    return name_key(name) if name else own


def _name_in(marks: tuple[Any, ...]) -> str | None:
    return next((mark.name for mark in marks if isinstance(mark, Named)), None)


def _unwrapped(
    annotation: Any, label: str, outer: tuple[Any, ...] = ()
) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    for form, marks in alternatives(annotation, outer):
        if form in (RunSubagent, WaitFor):
            raise DefinitionError(
                f"{label} returns a bare {form.__name__}. Say what comes of it: "
                f"{form.__name__}[SomeType]."
            )
        if get_origin(form) in (RunSubagent, WaitFor):
            yield from _unwrapped(get_args(form)[0], label, marks)
        else:
            yield form, marks


def _branches(
    form: Any, marks: tuple[Any, ...], output: str | None, label: str, types: TypeNames
) -> Iterator[Branch]:
    parts = [list(alternatives(part)) for part in get_args(form)]
    holds_names = any(_name_in(inner) for part in parts for _, inner in part)
    is_fixed_tuple = get_origin(form) is tuple and ... not in get_args(form)
    if not is_fixed_tuple or (is_standard(form) and not holds_names):
        yield Branch((_product(form, marks, output, types),))
        return
    if output:
        raise DefinitionError(
            f"{label} returns several values, so output={output!r} can't name them. "
            f"Name each in the tuple: Annotated[SomeType, Named({output!r})]."
        )
    for chosen in product(*parts):
        places = (None if f is NoneType else _product(f, inner, None, types) for f, inner in chosen)
        yield Branch(tuple(places), is_tuple=True)


def _product(form: Any, marks: tuple[Any, ...], output: str | None, types: TypeNames) -> Product:
    plain, name = without_marks(form), _name_in(marks) or output
    keys = types.keys(plain) + ((name_key(name),) if name else ())
    return Product(plain, keys, name, tuple(m for m in marks if not isinstance(m, Named)))
