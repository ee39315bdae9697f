"""Turns inputs and results into the records that the blackboard holds."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NewType, TypeAlias, get_origin

from pydantic import BaseModel, ValidationError

from goalward._declarations.blueprint import Action, Blueprint, Branch, Product
from goalward._declarations.codec import BadValue, adapter, describe, encode
from goalward._declarations.errors import NotFound, suggest
from goalward._declarations.forms import (
    alternatives,
    generic_origin,
    is_record,
    is_standard,
    runtime_class,
    without_marks,
)
from goalward._declarations.keeping.likeness import equal
from goalward._declarations.type_names import TypeNames, is_name_key, label, name_key
from goalward._declarations.vocabulary import UserInput

Record: TypeAlias = dict[str, Any]
"""A value as `encode` keeps it, with its `keys` and, if it has one, its `name`."""

Spare: TypeAlias = tuple[Record, Any]
"""A record, and an unseen copy of its value. One reader takes it, which saves a tenth of a step."""


def make_record(value: Any, form: Any, name: str | None, types: TypeNames) -> Record:
    """Check a value against its declared type, and keep it as the type that it really has."""
    if type(value) is not form:
        value, form = _refined(value, form, types)
    return _record_and_copy(value, form, name, types)[0]


@dataclass(slots=True)
class Result:
    """What a step returned: a branch of its return type, and a record for each filled place."""

    branch: Branch
    records: list[Record | None]
    is_as_declared: bool
    spare: Spare | None = None


def read_result(step: Action, result: Any, types: TypeNames) -> Result:
    """Match what a step returned to the first branch of its return type that fits."""
    if only := step.by_exact_type.get(type(result)):
        branch, product = only
        record, copy = spare = _record_and_copy(result, type(result), product.name, types)
        return Result(branch, [record], True, None if copy is None else spare)
    problem: BadValue | None = None
    for branch in step.branches:
        if (parts := _split(branch, result)) is not None:
            try:
                records = [p and _product_record(p, part, types) for p, part in parts]
            except BadValue as error:
                problem = problem or error
                continue
            pairs = zip(branch.places, records, strict=True)
            return Result(branch, records, all(p.keys[0] == r["type"] for p, r in pairs if p and r))
    declared = " | ".join(_spell(branch) for branch in step.branches)
    got = "None" if result is None else f"a {type(result).__name__}"
    raise problem or BadValue(f"{step.name} returned {got}, but is declared to return {declared}.")


def input_records(blueprint: Blueprint, inputs: Iterable[object]) -> list[Record]:
    """A caller's inputs: values, text for `UserInput`, and dicts of values by name or type."""
    records = []
    for given in inputs:
        if type(given) is dict:
            records += [_keyed_record(blueprint, key, value) for key, value in given.items()]
        else:
            value = UserInput(content=given) if type(given) is str else given
            records.append(make_record(value, _form_of(value, blueprint), None, blueprint.types))
    return records


def input_form(blueprint: Blueprint, key: str) -> tuple[Any, str | None]:
    """The type meant by a value's name or a type's name, and the name if it is one."""
    takers = blueprint.readers.get(name_key(key))
    if takers:
        return takers[0].form, key
    for step in blueprint.producers.get(name_key(key), ()):
        return next(product.form for product in step.products if product.name == key), key
    try:
        form = blueprint.types.find(key)
    except NotFound:
        form = None
    if form is None or is_standard(form):
        raise NotFound(
            f"{blueprint.name} has no input named {key}. "
            + suggest(key, map(label, blueprint.readers))
        )
    return form, None


def _record_and_copy(value: Any, form: Any, name: str | None, types: TypeNames) -> Spare:
    record, copy = encode(value, form, types)
    record["keys"] = [*types.keys(form)]
    if name:
        record["name"] = name
        record["keys"].append(name_key(name))
    return record, copy


def _keyed_record(blueprint: Blueprint, key: Any, value: Any) -> Record:
    form, name = input_form(blueprint, key) if isinstance(key, str) else (without_marks(key), None)
    try:
        if not _may_be(value, form) or (isinstance(value, list | dict) and not is_record(form)):
            value = _converted(value, form)
    except ValidationError as error:
        what = name or blueprint.types.name(form)
        raise BadValue(f"The input {what} is not valid: {describe(error)}") from None
    return make_record(value, form, name, blueprint.types)


def _converted(value: Any, form: Any) -> Any:
    """An input as its type reads it. One that is of that type already stays as it is."""
    validated = adapter(form).validate_python(value)
    with suppress(ValidationError):
        if equal(validated, value):
            adapter(form).validate_python(value, strict=True)
            return value
    return validated


def _form_of(value: Any, blueprint: Blueprint) -> Any:
    """The type of a bare input. A list doesn't know its own, so the agent's parameters decide."""
    cls: type = type(value)
    if _knows_its_type(cls):
        return cls
    wanted = [blueprint.types.find(key) for key in blueprint.readers if not is_name_key(key)]
    fitting = [
        form
        for form in wanted
        if not isinstance(form, NewType) and runtime_class(form) is cls and _is_valid(value, form)
    ]
    # An empty list fits any, and is then the one that no step makes.
    unmade = [form for form in fitting if blueprint.types.name(form) not in blueprint.producers]
    if len(fitting) == 1 or (len(unmade) == 1 and not value):
        return (unmade or fitting)[0]
    if is_standard(cls) or fitting:
        raise BadValue(
            f"{blueprint.name} can't tell which input this {cls.__name__} is. Pass it in a dict, "
            'by name or by type: {"count": 3} or {list[Item]: items}.'
        )
    return cls


@lru_cache(maxsize=4096)
def _knows_its_type(cls: type) -> bool:
    return not is_standard(cls) and not getattr(cls, "__parameters__", ())


def _is_valid(value: Any, form: Any) -> bool:
    try:
        make_record(value, form, None, TypeNames())
    except BadValue:
        return False
    return True


def _split(branch: Branch, result: Any) -> list[tuple[Product | None, Any]] | None:
    """Each place with its part of a result, or `None` if the result is not of this branch."""
    if not branch.is_tuple:
        parts: tuple[Any, ...] = (result,) if branch.places or result is not None else ()
    elif isinstance(result, tuple):
        parts = result
    else:
        return None
    if len(parts) != len(branch.places):
        return None
    pairs = list(zip(branch.places, parts, strict=True))
    for place, part in pairs:
        if not (_may_be(part, place.form) if place else part is None):
            return None
    return pairs


def _may_be(value: Any, form: Any) -> bool:
    if type(value) is form:
        return True
    classes = [runtime_class(member) for member, _ in alternatives(form)]
    return any(
        cls is None or isinstance(value, int | float if cls is float else cls) for cls in classes
    )


def _refined(value: Any, form: Any, types: TypeNames) -> tuple[Any, Any]:
    """A value and the most exact type that it can be stored as."""
    # The declared type is named first, as it will be by whoever reads the record.
    name = types.name(form)
    if not _may_be(value, form):
        raise BadValue(f"This {type(value).__name__} is not a {name}.")
    members = [member for member, _ in alternatives(form)]
    classes = [m for m in members if _is_own_class(m) and isinstance(value, m)]
    if classes and not is_standard(type(value)):
        return value, type(value)
    generics = [m for m in members if _is_generic_record(m) and _may_be(value, m)]
    if len(generics) != 1:
        return value, form
    [generic] = generics
    return _as_generic(value, generic, name) if generic_origin(generic) else value, generic


def _is_generic_record(form: Any) -> bool:
    return is_record(generic_origin(form) or get_origin(form))


def _is_own_class(form: Any) -> bool:
    return isinstance(form, type) and not is_standard(form) and runtime_class(form) is not dict


def _as_generic(value: BaseModel, form: type[BaseModel], name: str) -> BaseModel:
    """A `Page[Item]`, for a plain `Page` that a step returned as one."""
    try:
        validated: BaseModel = adapter(form).validate_python(dict(value), by_name=True)
    except ValidationError as error:
        raise BadValue(f"This is not a valid {name}: {describe(error)}") from None
    state = value.__getstate__()
    if not equal(dict(validated), dict(value)):
        state["__dict__"] = vars(validated)
    validated.__setstate__(state)
    return validated


def _product_record(product: Product, value: Any, types: TypeNames) -> Record:
    if product.constraints:
        try:
            adapter(Annotated[(product.form, *product.constraints)]).validate_python(value)
        except ValidationError as error:
            raise BadValue(f"This is not a valid {product.keys[0]}: {describe(error)}") from None
    return make_record(value, product.form, product.name, types)


def _spell(branch: Branch) -> str:
    names = ", ".join(place.keys[0] if place else "None" for place in branch.places) or "None"
    return f"tuple[{names}]" if branch.is_tuple else names
