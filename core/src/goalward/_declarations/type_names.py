"""The names that an agent's types go by on the blackboard and in the journal."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, RootModel

from goalward._declarations.errors import NotFound
from goalward._declarations.forms import alternatives, is_standard, without_marks
from goalward._declarations.vocabulary import Named

_NAME, _FLAG = "name:", "flag:"


def name_key(name: str) -> str:
    """The key under which a named value is found."""
    return _NAME + name


def flag_key(name: str) -> str:
    """The key under which a flag's setting is found."""
    return _FLAG + name


def is_name_key(key: str) -> bool:
    """Whether a key stands for a name rather than a type."""
    return key.startswith(_NAME)


def is_flag_key(key: str) -> bool:
    """Whether a key stands for a flag or a condition, rather than a value."""
    return key.startswith(_FLAG)


def label(key: str) -> str:
    """A key as the user wrote it."""
    return key.removeprefix(_NAME).removeprefix(_FLAG)


class TypeNames:
    """Gives each type one name, and finds it again by that name without importing anything."""

    def __init__(self) -> None:
        self._forms: dict[str, Any] = {}
        self._names: dict[Any, str] = {}
        self._keys: dict[Any, tuple[str, ...]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._forms

    def name(self, form: Any) -> str:
        """The type's name: its own, or one with its module where that is taken."""
        if (known := self._names.get(form)) is None:
            plain = without_marks(form)
            known = self._spell(plain) if get_origin(plain) else self._new_name(plain)
            self._names[form] = known
            self._forms.setdefault(known, plain)
        return known

    def keys(self, form: Any) -> tuple[str, ...]:
        """The names of the type and of its own bases: all that a value of it can stand for."""
        if (known := self._keys.get(form)) is None:
            known = self._keys[form] = tuple(map(self.name, (form, *_bases(form))))
        return known

    def find(self, name: str) -> Any:
        """The type of that name, among those already named and their loaded subclasses."""
        if name in self._forms:
            return self._forms[name]
        found = {cls for cls in self._subclasses() if name in (cls.__name__, _full_name(cls))}
        if len(found) == 1:
            [cls] = found
            self._forms[name] = cls
            return cls
        if found:
            raise NotFound(f"Several loaded classes are named {name}. Rename all but one.")
        raise NotFound(
            f"No type named {name} is known. It must be named in one of the agent's signatures, "
            "or be an imported subclass of one that is."
        )

    def _spell(self, form: Any) -> str:
        origin, arguments = get_origin(form), get_args(form)
        if origin is Literal:
            return f"Literal[{', '.join(map(repr, arguments))}]"
        names = ["..." if argument is ... else self.name(argument) for argument in arguments]
        if origin in (Union, UnionType):
            return " | ".join(sorted(names))
        return self.name(origin) + (f"[{', '.join(names)}]" if names else "")

    def _new_name(self, form: Any) -> str:
        if form in self._names:
            return self._names[form]
        name = "None" if form is NoneType else getattr(form, "__name__", str(form))
        if self._forms.get(name, form) is not form:
            name = _full_name(form)
        while self._forms.get(name, form) is not form:
            name += "'"
        return name

    def _subclasses(self) -> Iterator[type]:
        """Those of the named types, and of the types that their fields declare."""
        pending, seen = list(self._forms.values()), set()
        while pending:
            form = pending.pop()
            pending += get_args(form)
            is_own = isinstance(form, type) and not is_standard(form) and form is not BaseModel
            if is_own and form not in seen:
                seen.add(form)
                subclasses: list[type] = type.__subclasses__(form)
                yield from subclasses
                pending += [*subclasses, *_field_types(form)]


def keys_for(value: Any, types: TypeNames) -> tuple[str, ...]:
    """The keys of a value that is asked for by its name, its type, or its type's name."""
    if isinstance(value, str):
        return name_key(value), value
    return tuple(
        next((name_key(mark.name) for mark in marks if isinstance(mark, Named)), types.name(form))
        for form, marks in alternatives(value)
    )


def _field_types(cls: type) -> list[Any]:
    if issubclass(cls, BaseModel):
        return [field.annotation for field in cls.model_fields.values()]
    try:
        return list(get_type_hints(cls).values())
    except (NameError, TypeError):  # It may be a subclass that no run uses.
        return []


def _full_name(form: Any) -> str:
    return f"{form.__module__}.{getattr(form, '__qualname__', form)}"


def _bases(form: Any) -> list[Any]:
    if isinstance(form, NewType):
        lineage = [form.__supertype__, *_bases(form.__supertype__)]
    elif isinstance(origin := get_origin(form), type):
        lineage = list(origin.__mro__)
    else:
        lineage = list(getattr(form, "__mro__", ())[1:])
    return [
        base for base in lineage if base not in (BaseModel, RootModel) and not is_standard(base)
    ]
