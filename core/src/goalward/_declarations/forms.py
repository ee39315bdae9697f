"""Questions about annotations, which PEP 747 calls type forms."""

import inspect
import sys
from collections.abc import Callable, Iterator
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import Format, is_typeddict

from goalward._declarations.aliases import Bindings, alias_value, evaluated, expanded, is_alias
from goalward._declarations.errors import DefinitionError

MISSING = inspect.Parameter.empty


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A signature as written, even if its annotations name what only a type checker imports."""
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def resolved_signature(
    function: Callable[..., Any],
    label: str,
    scope: dict[str, Any] | None = None,
    bindings: Bindings | None = None,
    signature: inspect.Signature | None = None,
) -> inspect.Signature:
    """A function's signature, or a part of it, with plain types for annotations.

    Postponed annotations are evaluated, and aliases and bound type variables are replaced.
    """
    signature = signature_of(function) if signature is None else signature
    plain = inspect.unwrap(function)
    module = getattr(plain, "__globals__", {})
    # The variables of `class Flow[T]` and `def step[T]` are in no module.
    variables = [v for v in bindings or () if v.__module__ == "typing"]
    variables += getattr(plain, "__type_params__", ())
    names = {**(scope or {}), **{variable.__name__: variable for variable in variables}}

    def resolve(annotation: Any, place: str) -> Any:
        try:
            form = (
                annotation if isinstance(annotation, type) else evaluated(annotation, module, names)
            )
            return expanded(form, bindings)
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
    elif is_alias(form):
        yield from alternatives(alias_value(form), marks)
    else:
        yield NoneType if form is None else form, marks


def union_of(forms: list[Any]) -> Any:
    """The union of some forms, or the only one."""
    return Union[tuple(forms)]  # noqa: UP007 - `|` doesn't take every form


def without_marks(form: Any) -> Any:
    """The form with every alias replaced and every `Annotated` taken out, at any depth."""
    form = expanded(form)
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
    return isinstance(form, type) and (
        BaseModel in form.__mro__ or hasattr(form, "__dataclass_fields__")
    )


def runtime_class(form: Any) -> type | None:
    """The class that every value of the form is an instance of, where there is one."""
    if isinstance(form, NewType):
        return runtime_class(form.__supertype__)
    if is_typeddict(get_origin(form) or form):
        return dict
    cls = generic_origin(form) or get_origin(form) or form
    return cls if isinstance(cls, type) and cls not in (Any, UnionType, Annotated) else None


def generic_origin(form: Any) -> type[BaseModel] | None:
    """`Page`, for a pydantic `Page[Item]`."""
    origin: type[BaseModel] | None = getattr(form, "__pydantic_generic_metadata__", {}).get(
        "origin"
    )
    return origin
