"""The names that an agent's types go by on the blackboard and in the journal."""

from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Literal, NewType, Union, get_args, get_origin

from pydantic import BaseModel, RootModel

from goalward._declarations.class_names import current, subclasses
from goalward._declarations.declared_types import classes_in, field_forms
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
        self._reached: set[type] = set()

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
        below = (subclass for cls in self.reachable() for subclass in _subclasses(cls))
        found = _named(name, below)
        if not found and self._declares_any_model():
            found = _named(name, subclasses(BaseModel))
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

    def as_first_named(self, form: Any) -> Any:
        """The form as `find` gives it, where that only has its unions in another order."""
        first = self._forms[self.name(form)]
        return first if first == form else form

    def reachable(self) -> set[type]:
        """The users' classes that are named or that fields declare, and their loaded subclasses."""
        pending = [cls for form in list(self._forms.values()) for cls in classes_in(form)]
        found: set[type] = set()
        while pending:
            cls = pending.pop()
            if cls not in found and cls not in (BaseModel, RootModel) and not is_standard(cls):
                found.add(cls)
                pending += _subclasses(cls)
                pending += (each for form in field_forms(cls).values() for each in classes_in(form))
        return found

    def reaches(self, cls: type) -> bool:
        """Whether a class is among the `reachable` ones."""
        if cls not in self._reached:
            self._reached = self.reachable()
        return cls in self._reached

    def _declares_any_model(self) -> bool:
        fields = (form for cls in self.reachable() for form in field_forms(cls).values())
        return any(BaseModel in classes_in(form) for form in (*self._forms.values(), *fields))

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


def keys_for(value: Any, types: TypeNames) -> tuple[str, ...]:
    """The keys of a value that is asked for by its name, its type, or its type's name."""
    if isinstance(value, str):
        return name_key(value), value
    return tuple(
        next((name_key(mark.name) for mark in marks if isinstance(mark, Named)), types.name(form))
        for form, marks in alternatives(value)
    )


def _named(name: str, classes: Iterable[type]) -> set[type]:
    return current({cls for cls in classes if name in (cls.__name__, _full_name(cls))})


def _subclasses(cls: type) -> list[type]:
    return type.__subclasses__(cls)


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
