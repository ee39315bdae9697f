"""Replaces type aliases and type variables with the types that they stand for."""

import sys
import typing
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    ParamSpec,
    TypeAlias,
    TypeVar,
    TypeVarTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import typing_extensions

from goalward._declarations.errors import DefinitionError

Bindings: TypeAlias = Mapping[Any, Any]
"""The type that each of some type variables stands for."""

# Until Python catches up with it, typing_extensions has its own version of each.
_ALIASES = tuple(
    module.TypeAliasType
    for module in (typing, typing_extensions)
    if hasattr(module, "TypeAliasType")
)
_UNPACKS = (typing.Unpack, typing_extensions.Unpack)


def evaluated(annotation: Any, module: dict[str, Any], scope: Mapping[str, Any]) -> Any:
    """An annotation with each name that is quoted or postponed looked up."""
    holder = SimpleNamespace(__annotations__={"form": annotation})
    return get_type_hints(holder, module, dict(scope), include_extras=True)["form"]


def is_alias(form: Any) -> bool:
    """Whether it was made by a `type` statement or `TypeAliasType`, with or without arguments."""
    return isinstance(get_origin(form) or form, _ALIASES)


def expanded(form: Any, bindings: Bindings | None = None) -> Any:
    """The form with its aliases and bound variables replaced, at any depth.

    An alias that contains itself has no end, so it stays. `alias_value` opens one level of it.
    """
    if bindings and isinstance(form, TypeVar | ParamSpec):
        return bindings.get(form, form)
    if isinstance(form, list):  # the parameters of a `Callable`
        return _each_expanded(form, bindings)
    origin, arguments = split(form)
    replaced = _each_expanded(arguments, bindings)
    if replaced != list(arguments):
        form = _joined(form, origin, replaced)
    return alias_value(form) if is_alias(form) and not _contains_itself(origin or form) else form


def alias_value(form: Any) -> Any:
    """What an alias stands for, given its arguments."""
    alias = get_origin(form) or form
    return expanded(_declared_value(alias), bind(alias.__type_params__, get_args(form)))


def bind(variables: Sequence[Any], arguments: Sequence[Any]) -> dict[Any, Any]:
    """Pair type variables with arguments. One that has no argument takes its default, if any."""
    bindings: dict[Any, Any] = {}
    left = [NoneType if argument is None else argument for argument in arguments]
    for position, variable in enumerate(variables):
        if isinstance(variable, TypeVarTuple):
            count = len(left) - (len(variables) - position - 1)
            bindings[variable], left = left[:count], left[count:]
        elif left:
            bindings[variable] = left.pop(0)
        elif hasattr(variable, "has_default") and variable.has_default():
            bindings[variable] = expanded(variable.__default__, bindings)
    return bindings


def split(form: Any) -> tuple[Any, Sequence[Any]]:
    """A form's origin, and those of its arguments that are types."""
    if isinstance(form, type) and (generic := vars(form).get("__pydantic_generic_metadata__")):
        # To pydantic, `Page[T]` is `Page` itself, where `T` is the variable it was declared with.
        return generic["origin"] or form, generic["args"] or generic["parameters"]
    origin = get_origin(form)
    if origin is Annotated:
        return origin, [form.__origin__]
    return origin, () if origin is Literal else get_args(form)


def variables_in(form: Any) -> Iterator[TypeVar]:
    """The type variables that are left in a form. A bare generic class has none."""
    if isinstance(form, TypeVar):
        yield form
    origin, arguments = (None, form) if isinstance(form, list) else split(form)
    for argument in () if origin is form else arguments:
        yield from variables_in(argument)


def _each_expanded(forms: Sequence[Any], bindings: Bindings | None) -> list[Any]:
    replaced = []
    for form in forms:
        if bindings and get_origin(form) in _UNPACKS and get_args(form)[0] in bindings:
            replaced += bindings[get_args(form)[0]]
        else:
            replaced.append(expanded(form, bindings))
    return replaced


def _joined(form: Any, origin: Any, arguments: list[Any]) -> Any:
    if origin is Annotated:
        return Annotated[(*arguments, *form.__metadata__)]
    generic: Any = Union if origin is UnionType else origin
    return generic[arguments[0] if len(arguments) == 1 else tuple(arguments)]


@lru_cache(maxsize=1024)
def _declared_value(alias: Any) -> Any:
    module = getattr(sys.modules.get(alias.__module__), "__dict__", {})
    scope = {each.__name__: each for each in (alias, *alias.__type_params__)}
    try:
        return evaluated(alias.__value__, module, scope)
    except NameError as error:
        raise DefinitionError(
            f"The alias {alias.__name__} names {error.name}, which isn't defined when the program "
            f"runs. Import {error.name} outside `if TYPE_CHECKING:`, or define it in the module."
        ) from None


@lru_cache(maxsize=1024)
def _contains_itself(alias: Any) -> bool:
    pending, seen = [_declared_value(alias)], set()
    while pending:
        form = pending.pop()
        pending += form if isinstance(form, list) else split(form)[1]
        if is_alias(form) and (inner := get_origin(form) or form) not in seen:
            seen.add(inner)
            pending.append(_declared_value(inner))
    return alias in seen
