"""Values to JSON and back. What wouldn't come back exactly is refused, naming the field."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from goalward._declarations.differences import Path
from goalward._declarations.errors import GoalwardError
from goalward._declarations.keeping.amending import amended
from goalward._declarations.keeping.errors import BadValue, describe, mismatches
from goalward._declarations.keeping.flaws import IMPORT, flaws_in
from goalward._declarations.keeping.likeness import equal, same
from goalward._declarations.keeping.limits import (
    MAX_BYTES,
    check_notes,
    parsed,
    too_deep,
    why_unserializable,
)
from goalward._declarations.keeping.literals import Literals
from goalward._declarations.keeping.noting import Noter
from goalward._declarations.keeping.places import Place
from goalward._declarations.keeping.schemas import Codec, adapter, codec_of
from goalward._declarations.keeping.subtypes import subclass_parts
from goalward._declarations.keeping.unreadable import why_unreadable
from goalward._declarations.type_names import TypeNames

__all__ = ["MAX_BYTES", "BadValue", "adapter", "copy_json", "decode", "describe", "encode"]


def encode(value: Any, form: Any, types: TypeNames) -> tuple[dict[str, Any], Any]:
    """A value as the journal keeps it, and the copy that came back from that.

    It has its `type` and its plain `data`. Only where those don't tell all, `subtypes` lists the
    subclasses within it, and `exact` has a note of the rest.
    """
    name = types.name(form)
    stored = {"type": name}
    form = form if isinstance(form, type) else types.as_first_named(form)
    return stored, _keep(stored, name, value, form, types)


def decode(stored: Mapping[str, Any], types: TypeNames, form: Any = None) -> Any:
    """A new copy of the value that `encode` kept. `form` is the type that it was declared with."""
    actual = types.find(stored["type"]) if form is None else _form_kept_as(stored, form, types)
    try:
        return _restored(stored, actual, types)
    except ValidationError as error:
        problem = describe(error)
    except ZoneInfoNotFoundError as error:
        raise BadValue(
            f"A stored {stored['type']} can't be read here. {error.args[0]}. Install tzdata."
        ) from None
    except (ValueError, TypeError) as error:
        problem = f"{type(error).__name__}: {error}"
    raise BadValue(
        f"A stored {stored['type']} no longer fits its class: {problem}. "
        "Give the class a validator that converts the old form, or restore its old fields."
    )


def copy_json(data: Any) -> Any:
    """A deep copy of JSON data."""
    return from_json(to_json(data))


def _keep(stored: dict[str, Any], name: str, value: Any, form: Any, types: TypeNames) -> Any:
    """Add a value to a record, and give a copy of it."""
    codec = codec_of(form)
    if codec.imports:
        raise BadValue(next((str(f) for f in flaws_in(form, name) if f.reason == IMPORT), IMPORT))
    try:
        text = _as_json(codec, value, strictly=False)
    except (ValueError, RecursionError) as error:
        raise why_unserializable(name, value, error) from None
    stored["data"] = parsed(name, value, text)
    try:
        try:
            copy = codec.validator.validate_json(text, strict=False, by_alias=False, by_name=True)
        except Exception as error:
            # The declared class may be abstract, or a subclass may have widened one of its fields.
            if not _add_subtypes(stored, name, value, form, types):
                raise why_unreadable(name, form, error) from None
            copy = _read_back(stored, name, form, types)
        else:
            if same(value, copy, {}) or _add_unset(stored, value, copy):
                return copy
            if not equal(value, copy) and _add_subtypes(stored, name, value, form, types):
                copy = _read_back(stored, name, form, types)
        return _add_note(stored, name, value, copy, form, types)
    except RecursionError:
        raise too_deep(name) from None


def _add_unset(stored: dict[str, Any], value: Any, copy: Any) -> bool:
    """If a model differs from its copy only by its defaults, note that, and correct the copy.

    `_add_note` would do the same, but most models have defaults, and this is three times as fast.
    """
    if type(value) is not type(copy) or BaseModel not in type(value).__mro__:
        return False
    is_set = copy.__pydantic_fields_set__
    if unset := is_set - value.__pydantic_fields_set__:
        is_set -= unset
        if same(value, copy, {}):
            stored["exact"] = {"unset": sorted(unset)}
            return True
        is_set |= unset
    return False


def _add_subtypes(
    stored: dict[str, Any], name: str, value: Any, form: Any, types: TypeNames
) -> bool:
    """Where a field holds a subclass of its declared type, store that part as what it is."""
    for path, original in list(subclass_parts(value, stored["data"], codec_of(form).classes)):
        part, _ = encode(original, type(original), types)
        types.keys(type(original))
        holder, step = _holder(stored, path)
        holder[step] = part.pop("data")
        stored.setdefault("subtypes", []).append([list(path), part])
    if "subtypes" in stored:
        parsed(name, value, to_json(stored["data"]))
        check_notes(name, value, stored["subtypes"])
    return "subtypes" in stored


def _read_back(stored: dict[str, Any], name: str, form: Any, types: TypeNames) -> Any:
    try:
        return _restored(stored, form, types)
    except (GoalwardError, RecursionError):
        raise
    except Exception as error:
        raise why_unreadable(name, form, error) from None


def _add_note(
    stored: dict[str, Any], name: str, value: Any, copy: Any, form: Any, types: TypeNames
) -> Any:
    """Note what the copy lacks, and give the copy as the note corrects it."""
    literals = Literals(types, _kept_part, _restored)
    noter = Noter(literals)
    try:
        note = noter.note(value, copy, Place(None, name, form))
    finally:
        # If some field is of the wrong type, that is the thing to say.
        if noter.doubted and "subtypes" not in stored:
            _check_types(name, value, form, noter.doubted)
    if note:
        stored["exact"] = note
        if not noter.has_literals:  # Only a literal can hold just anything, and so needs a trial.
            return amended(copy, note, literals)
        check_notes(name, value, note)
    try:
        copy = amended(copy, note, literals)
        problem = "" if same(value, copy, {}) else "a class within it holds more than it shows"
    except (ValueError, TypeError, LookupError, AttributeError, GoalwardError) as error:
        problem = f"a part of it can't be made again ({error})"
    if problem:
        raise BadValue(
            f"This {name} would not come back from JSON as it is: {problem}. Convert the parts "
            "that are of other libraries' classes to standard ones."
        )
    return copy


def _check_types(name: str, value: Any, form: Any, doubted: set[str]) -> None:
    try:
        _as_json(codec_of(form), value, strictly=True)
    except ValueError as error:
        # Pydantic also objects to what does no harm, such as an int for a float in a union.
        if problems := mismatches(error, doubted):
            raise BadValue(f"This is not a valid {name}: {problems}") from None


def _kept_part(value: Any, form: Any, types: TypeNames) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    _keep(stored, form.__name__, value, form, types)
    return stored


def _restored(stored: Mapping[str, Any], form: Any, types: TypeNames) -> Any:
    text, validator = to_json(stored["data"]), codec_of(form).validator
    if "subtypes" in stored:
        root = {"data": from_json(text)}
        for path, part in stored["subtypes"]:
            holder, step = _holder(root, path)
            holder[step] = decode({**part, "data": holder[step]}, types)
        copy = validator.validate_python(root["data"], strict=False, by_alias=False, by_name=True)
    else:
        copy = validator.validate_json(text, strict=False, by_alias=False, by_name=True)
    if "exact" in stored:
        return amended(copy, stored["exact"], Literals(types, _kept_part, _restored))
    return copy


def _form_kept_as(stored: Mapping[str, Any], declared: Any, types: TypeNames) -> Any:
    """The declared type, or the member or subclass of it that a record says its value has."""
    # A record with no keys is plain JSON, which may be read as any type that it fits.
    if types.name(declared) != stored["type"] and stored.get("keys"):
        return types.find(stored["type"])
    return types.as_first_named(declared)


def _holder(stored: dict[str, Any], path: Path) -> tuple[Any, Any]:
    """The container of the part at a path in a record's data, and its key there."""
    *steps, last = ["data", *path]
    holder: Any = stored
    for step in steps:
        holder = holder[step]
    return holder, last


def _as_json(codec: Codec, value: Any, *, strictly: bool) -> bytes:
    return codec.serializer.to_json(
        value,
        round_trip=True,
        by_alias=False,
        warnings="error" if strictly else False,
        polymorphic_serialization=False,
    )
