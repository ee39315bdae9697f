"""Questions about annotations, which PEP 747 calls type forms."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

from goalward._declarations.errors import DefinitionError

MISSING = inspect.Parameter.empty


def resolved_signature(
    function: Callable[..., Any], label: str, scope: dict[str, Any] | None = None
) -> inspect.Signature:
    """A function's signature, with postponed annotations turned into types."""
    signature = inspect.signature(function)
    module = getattr(inspect.unwrap(function), "__globals__", {})

    def resolve(annotation: Any, place: str) -> Any:
        if isinstance(annotation, type):
            return annotation
        holder = SimpleNamespace(__annotations__={"form": annotation})
        try:
            return get_type_hints(holder, module, scope, include_extras=True)["form"]
        except NameError as error:
            raise DefinitionError(
                f"{label}: {place} names {error.name}, which isn't defined when the program runs. "
                f"Import {error.name} outside `if TYPE_CHECKING:`, or define it in the module."
            ) from None
        except (TypeError, SyntaxError, AttributeError) as error:
            raise DefinitionError(f"{label}: {place} is not a type: {error}") from None

    parameters = [
        parameter.replace(annotation=resolve(parameter.annotation, f"the parameter {name}"))
        for name, parameter in signature.parameters.items()
    ]
    returns = resolve(signature.return_annotation, "the return type")
    return signature.replace(parameters=parameters, return_annotation=returns)


def is_async(function: Callable[..., Any]) -> bool:
    """Whether calling it gives a coroutine, even through a plain decorator."""
    return any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))


def alternatives(form: Any, marks: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each member of a union, or the form itself, with the `Annotated` marks around it."""
    origin = get_origin(form)
    if origin is Annotated:
        yield from alternatives(form.__origin__, marks + form.__metadata__)
    elif origin in (Union, UnionType):
        for member in get_args(form):
            yield from alternatives(member, marks)
    elif type(form).__name__ == "TypeAliasType":
        yield from alternatives(form.__value__, marks)
    else:
        yield NoneType if form is None else form, marks


def union_of(forms: list[Any]) -> Any:
    """The union of some forms, or the only one."""
    return Union[tuple(forms)]  # noqa: UP007 - `|` doesn't take every form


def without_marks(form: Any) -> Any:
    """The form with every `Annotated` taken out, at any depth."""
    if isinstance(form, type):
        return form
    return get_type_hints(SimpleNamespace(__annotations__={"form": form}))["form"]


def is_standard(form: Any) -> bool:
    """Whether it is a standard-library type, or a container of only those. These go by name."""
    origin = get_origin(form)
    if origin is Literal:
        return True
    if origin is not None and origin is not form:
        parts = [origin, *get_args(without_marks(form))]
        return all(is_standard(part) for part in parts if part is not ...)
    if isinstance(form, NewType) or is_record(form) or is_typeddict(form):
        return False
    return getattr(form, "__module__", "").partition(".")[0] in sys.stdlib_module_names


def is_record(form: Any) -> bool:
    """Whether it is a pydantic model or a dataclass."""
    return isinstance(form, type) and (BaseModel in form.__mro__ or dataclasses.is_dataclass(form))


def runtime_class(form: Any) -> type | None:
    """The class that every value of the form is an instance of, where there is one."""
    if isinstance(form, NewType):
        return runtime_class(form.__supertype__)
    if is_typeddict(form):
        return dict
    cls = generic_origin(form) or get_origin(form) or form
    return cls if isinstance(cls, type) and cls not in (Any, UnionType, Annotated) else None


def generic_origin(form: Any) -> type[BaseModel] | None:
    """`Page`, for a pydantic `Page[Item]`."""
    origin: type[BaseModel] | None = getattr(form, "__pydantic_generic_metadata__", {}).get(
        "origin"
    )
    return origin
