"""Fills in the type variables of generic agents, and of other classes that have tools."""

import inspect
import sys
from collections.abc import Callable, Iterator
from types import new_class
from typing import Any, ForwardRef, Generic, TypeVar, get_args, get_origin

from goalward._declarations.aliases import Bindings, bind, evaluated, expanded, split, variables_in
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import union_of
from goalward._declarations.type_names import TypeNames

_SUBCLASSES = "__goalward_filled_in__"


class UnfilledVariable(DefinitionError):
    """A signature has a type variable that nothing gives a type."""


def bindings_for(method: Callable[..., Any], form: Any) -> Bindings:
    """What the variables of the class that defines a method stand for, in a subclass of it.

    A variable that has no type yet stands for itself.
    """
    plain = getattr(method, "__func__", method)
    found: dict[Any, Any] = {}
    for cls, bindings in _lineage(form):
        if bindings and any(getattr(m, "__func__", m) is plain for m in vars(cls).values()):
            # A class may be inherited twice, and be given its types on only one of the ways.
            found |= {v: t for v, t in bindings.items() if isinstance(found.get(v, v), TypeVar)}
    return found


def without_variables(
    signature: inspect.Signature, label: str, bindings: Bindings, agent: str
) -> inspect.Signature:
    """A step's signature, in which each variable of the function's own stands for its bound."""

    def filled(form: Any, place: str) -> Any:
        unfilled = {variable for each in bindings.values() for variable in variables_in(each)}
        bounds = {}
        for variable in variables_in(form):
            problem = f"{label}: {place} has the type variable {variable.__name__}, and a plan "
            if variable in unfilled:
                raise UnfilledVariable(
                    f"{problem}needs a type. Pass {agent}[SomeType] as the agent, or declare "
                    f"`class Mine({agent}[SomeType])`. A base class needs its types too."
                )
            if not (variable.__bound__ or variable.__constraints__):
                raise UnfilledVariable(
                    f"{problem}needs a type. Write one in its place, or give the variable a bound."
                )
            bound = union_of([*variable.__constraints__] or [variable.__bound__])
            bounds[variable] = _looked_up(bound, variable)
        return expanded(form, bounds) if bounds else form

    parameters = [
        p if name == "self" else p.replace(annotation=filled(p.annotation, f"the parameter {name}"))
        for name, p in signature.parameters.items()
    ]
    returns = filled(signature.return_annotation, "the return type")
    return signature.replace(parameters=parameters, return_annotation=returns)


def subscripts_make_subclasses(cls: type) -> None:
    """Have `Flow[Account]` be a real class, so that it and its instances can be run as agents.

    Python's own `Flow[Account]` is no class, and its instances may not know their types.
    """
    definers = [base for base in cls.__mro__ if "__class_getitem__" in vars(base)]
    if definers == [Generic] and vars(cls).get("__parameters__"):
        cls.__class_getitem__ = classmethod(_subscript)  # type: ignore[attr-defined]


def _subscript(cls: type, arguments: Any) -> Any:
    alias = vars(Generic)["__class_getitem__"].__get__(None, cls)(arguments)
    if alias.__parameters__ or _has_quotes(alias):
        return alias
    if _SUBCLASSES not in vars(cls):
        setattr(cls, _SUBCLASSES, {})
    known, alias = vars(cls)[_SUBCLASSES], alias.copy_with(tuple(map(expanded, alias.__args__)))
    if alias not in known:
        name = f"{cls.__name__}[{', '.join(map(TypeNames().name, get_args(alias)))}]"
        body = {"__module__": cls.__module__, "__doc__": cls.__doc__, "__slots__": ()}
        try:
            known[alias] = new_class(name, (alias,), exec_body=lambda space: space.update(body))
        except TypeError:  # Its `__init_subclass__` takes arguments, so it can only be a base.
            return alias
    return known[alias]


def _has_quotes(form: Any) -> bool:
    return isinstance(form, str | ForwardRef) or any(map(_has_quotes, split(form)[1]))


def _lineage(form: Any) -> Iterator[tuple[type, Bindings]]:
    """A class and each of its bases, with what their own variables stand for."""
    origin, arguments = split(form)
    cls = origin or form
    if not isinstance(cls, type) or cls is Generic:
        return
    variables = vars(cls).get("__parameters__", ())
    given = bind(variables, () if origin is form else arguments)
    bindings = {v: v for v in variables if isinstance(v, TypeVar)} | given
    yield cls, bindings
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        if get_origin(base) is not Generic:
            yield from _lineage(expanded(_looked_up(base, cls), bindings))


def _looked_up(form: Any, owner: Any) -> Any:
    """A form whose quoted names are found in the module of the class or variable that has it."""
    if not _has_quotes(form):
        return expanded(form)
    module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:
        return expanded(evaluated(form, module, {}))
    except NameError as error:
        raise DefinitionError(
            f"{owner.__name__} names {error.name}, which isn't defined when the program runs. "
            f"Import {error.name} outside `if TYPE_CHECKING:`, or define it in the module."
        ) from None
