"""The parts of a type that no value could be kept in, as far as the type alone shows."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel
from pydantic.dataclasses import is_pydantic_dataclass

from goalward._declarations.declared_types import classes_in, classes_of_field
from goalward._declarations.keeping.nodes import (
    Node,
    Schema,
    fields_of,
    imports,
    is_secret,
    users_serializer,
    users_validator,
)
from goalward._declarations.keeping.schemas import codec_of

SECRET = (
    "is a secret, and values are written to the journal. Pass it to the agent's constructor, or "
    "take it as a Provided service."
)
ITERATOR = "is an iterator, which can be read only once. Make it a list."
EXCLUDED = "has exclude=True, so it is not kept. Remove that, or keep the field out of the value."
IMPORT = "is an ImportString, and stored data must never cause an import. Make it a str."
_CODE = "is a function or a class, and code is never stored. Keep a name or an enum in its place."
_INIT_VAR = (
    "is an InitVar with no default, so the value could not be made again. Give it a default, or "
    "make it a field."
)


@dataclass(frozen=True)
class Flaw:
    """A place in a type, and what is wrong there. One that `is_avoidable` may be left empty."""

    place: str
    reason: str
    is_avoidable: bool

    def __str__(self) -> str:
        return f"{self.place} {self.reason}"


@dataclass(frozen=True)
class _Site:
    """`is_prepared` if a validator may have turned the JSON into something else before here."""

    place: str
    declared: frozenset[type]
    holder: Any = None
    is_avoidable: bool = False
    is_prepared: bool = False


def flaws_in(form: Any, name: str) -> list[Flaw]:
    """The flaws of a type that goes by some name. Raises `BadValue` if pydantic can't read it."""
    schema = codec_of(form).schema
    return list(dict.fromkeys(_Search(schema).at(schema.root, _Site(name, classes_in(form)))))


class _Search:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._seen: set[tuple[int, bool]] = set()

    def at(self, node: Node, site: _Site) -> Iterator[Flaw]:
        kind = node["type"]
        if users_serializer(node) and not imports(node):
            return  # Only running it would show what it keeps.
        if reason := _fault(node, site):
            yield Flaw(site.place, reason, site.is_avoidable)
            return
        if "ref" in node:
            if (id(node), site.is_avoidable) in self._seen:
                return
            self._seen.add((id(node), site.is_avoidable))
        if kind in ("model", "dataclass"):
            site = replace(site, holder=node["cls"])
        if _prepares(node):
            site = replace(site, is_prepared=True)
        if kind == "nullable" or _is_empty_by_default(node):
            site = replace(site, is_avoidable=True)
        if fields := fields_of(node):
            for name, field in fields.items():
                yield from self._field(name, field, site)
        elif kind in ("union", "tagged-union"):
            found = [list(self.at(choice, site)) for choice in self._schema.children(node)]
            has_way = any(all(flaw.is_avoidable for flaw in flaws) for flaws in found)
            for flaw in (flaw for flaws in found for flaw in flaws):
                yield replace(flaw, is_avoidable=flaw.is_avoidable or has_way)
        else:
            # In a chain, only the first node is given JSON.
            for child in self._schema.children(node)[: 1 if kind == "chain" else None]:
                yield from self.at(child, site)

    def _field(self, name: str, field: Node, site: _Site) -> Iterator[Flaw]:
        is_optional = not field.get("required", True)
        inner = replace(
            site, place=f"{site.place}.{name}", is_avoidable=site.is_avoidable or is_optional
        )
        if field["type"] in ("model-field", "dataclass-field"):
            inner = replace(inner, declared=classes_of_field(site.holder, name, site.declared))
        if not (field.get("serialization_exclude") or field.get("init_only")):
            yield from self.at(field["schema"], inner)
        elif field["schema"]["type"] != "default" and not site.is_prepared:
            reason = _INIT_VAR if field.get("init_only") else EXCLUDED
            yield Flaw(inner.place, reason, inner.is_avoidable)


def _fault(node: Node, site: _Site) -> str | None:
    if is_secret(node):
        return SECRET
    if imports(node):
        return IMPORT
    if node["type"] in ("callable", "is-subclass"):
        return _CODE
    if node["type"] == "is-instance" and not site.is_prepared:
        return (
            f"is a {getattr(node['cls'], '__name__', node['cls'])}, which JSON can't hold. Keep "
            "only data in values, and take services as Provided."
        )
    if node["type"] == "generator":
        # An `Iterable` may be a list, unless pydantic has validated it, which makes an iterator.
        holder = site.holder or object
        is_validated = issubclass(holder, BaseModel) or is_pydantic_dataclass(holder)
        if Generator in site.declared or (is_validated and not site.is_prepared):
            return ITERATOR
    return None


def _prepares(node: Node) -> bool:
    if node["type"] == "function-after":  # It may turn an iterator into a list.
        return bool(users_validator(node)) and node["schema"]["type"] == "generator"
    is_early = node["type"] in ("function-before", "function-wrap") or node.get("custom_init")
    return bool(is_early and users_validator(node))


def _is_empty_by_default(node: Node) -> bool:
    default = node.get("default", ...)
    is_empty = default is None or (isinstance(default, list | tuple | dict | set) and not default)
    return is_empty or node.get("default_factory") in (list, tuple, dict, set, frozenset)
