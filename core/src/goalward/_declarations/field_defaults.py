"""Reads pydantic's `Field(…)` on a step's parameter as the default and the bounds that it gives."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Annotated, Any

from pydantic import Field, ValidationError
from pydantic.fields import FieldInfo

from goalward._declarations.codec import BadValue, adapter, describe
from goalward._declarations.forms import MISSING, alternatives, union_of

# What the schema of an exported goal shows of a field, besides its bounds.
_SHOWN = ("alias", "validation_alias", "title", "description", "examples", "json_schema_extra")


def plain_parameter(parameter: inspect.Parameter) -> inspect.Parameter:
    """A parameter with its `Field` in its annotation, and a default only if it really has one."""
    field, annotation = parameter.default, parameter.annotation
    if isinstance(field, FieldInfo):
        shown = {name: getattr(field, name) for name in _SHOWN if getattr(field, name) is not None}
        annotation = Annotated[(annotation, *field.metadata, Field(**shown))]
    elif field is not MISSING:
        return parameter
    else:
        fields = (m for _, marks in alternatives(annotation) for m in marks if _has_default(m))
        field = next(fields, None)
    return parameter.replace(
        annotation=annotation, default=field if _has_default(field) else MISSING
    )


def honouring_fields(
    function: Callable[..., Any], parameters: Iterable[inspect.Parameter], label: str
) -> Callable[..., Any]:
    """The function, made to check the bounds of its plain parameters and fill in defaults."""
    parameters = list(parameters)
    defaults = {p.name: p.default for p in parameters if isinstance(p.default, FieldInfo)}
    bounded = {p.name: form for p in parameters if (form := _with_only_bounds(p.annotation))}
    if not (defaults or bounded):
        return function

    @wraps(function)
    def call(*instance: Any, **given: Any) -> Any:
        for name in (name for name in bounded if given.get(name) is not None):
            try:
                adapter(bounded[name]).validate_python(given[name])
            except ValidationError as error:
                raise BadValue(f"{label} can't take this {name}: {describe(error)}") from None
        for name in (name for name in defaults if name not in given):
            given[name] = defaults[name].get_default(
                call_default_factory=True, validated_data=given
            )
        return function(*instance, **given)

    return call


def _has_default(mark: Any) -> bool:
    return isinstance(mark, FieldInfo) and not mark.is_required()


def _with_only_bounds(annotation: Any) -> Any:
    """The type with its bounds and no other marks, or `None` if it has no bounds."""
    members = [(form, [*_bounds(marks)]) for form, marks in alternatives(annotation)]
    if not any(bounds for _, bounds in members):
        return None
    present = [(form, bounds) for form, bounds in members if form is not type(None)]
    return union_of([Annotated[(form, *bounds)] if bounds else form for form, bounds in present])


def _bounds(marks: Iterable[Any]) -> Iterator[Any]:
    for mark in marks:
        if isinstance(mark, FieldInfo):
            yield from _bounds(mark.metadata)
        # Pydantic's own bounds, such as a pattern, derive from those of annotated-types.
        elif any(base.__module__ == "annotated_types" for base in type(mark).__mro__):
            yield mark
