"""Checks that what is given as middleware would be called."""

from collections.abc import Iterable
from difflib import get_close_matches
from inspect import isclass, iscoroutinefunction, signature
from typing import Any, get_args

from goalward._declarations.errors import DefinitionError
from goalward._tools.middleware import Method

METHODS: tuple[Method, ...] = get_args(Method)


class Unloaded:
    """Stands in for the middleware of a plugin that failed to load, and lets nothing through."""

    def __init__(self, plugin: str, error: str) -> None:
        self.name, self._error = f"of the plugin {plugin}", error

    async def model_call(self, request: object, proceed: object) -> None:
        """Refuse."""
        raise DefinitionError(
            "it failed to load, so no call is made. Mend it, or disable it under [plugins]. "
            f"{self._error}"
        )

    tool_call = model_call


def name_of(middleware: object) -> str:
    """What messages and lists call it: its `name`, or else its class's."""
    name = getattr(middleware, "name", None)
    return (
        name
        if isinstance(name, str)
        else getattr(middleware, "__name__", type(middleware).__name__)
    )


def checked_middleware(given: Any) -> list[object]:
    """The middleware in a list. A guard with a misspelt method would guard nothing, in silence."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise DefinitionError(f"Middleware goes in a list: middleware=[{name_of(given)}(…)].")
    listed = list(given)
    for each in listed:
        if fault := _fault_in(each):
            raise DefinitionError(f"The middleware {name_of(each)} {fault}.")
    return listed


def refuse_as_plugins(objects: Iterable[object]) -> None:
    """Given as a plugin, middleware would be left out, and guard nothing."""
    for each in (each for each in objects if not hasattr(each, "goalward_middleware")):
        if any(hasattr(each, method) for method in METHODS):
            raise DefinitionError(f"{name_of(each)} is middleware. Pass it as middleware=[…].")


def _fault_in(middleware: object) -> str | None:
    if isclass(middleware):
        return "is a class. Pass an instance of it"
    methods = {name: getattr(middleware, name, None) for name in METHODS}
    public = [name for name in dir(middleware) if not name.startswith("_")]
    for name, method in methods.items():
        if method is None:
            near = get_close_matches(name, public, cutoff=0.85)
            for slip in (each for each in near if callable(getattr(middleware, each))):
                return f"has {slip}, which would never be called. Name it {name}"
        elif not _is_async_of_two(method):
            return f"needs `async def {name}(self, request, proceed)`"
    return None if any(methods.values()) else "has neither a model_call nor a tool_call method"


def _is_async_of_two(method: Any) -> bool:
    try:
        signature(method).bind(None, None)
    except (TypeError, ValueError):
        return False
    return iscoroutinefunction(method)
