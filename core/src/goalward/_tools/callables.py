"""Looks through partials, decorators, methods and callable objects to the function within."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from goalward._declarations.decorators import ToolMark, tool_mark

_UNMARKED = ToolMark()


class Core(NamedTuple):
    """A function, and what the layers around it fill: so many positions, and some keywords.

    `holder` is the class of the object that it is a method of, with any type arguments.
    """

    function: Callable[..., Any]
    positions: int
    keywords: frozenset[str]
    holder: Any


class Unwrapped(NamedTuple):
    """What the layers of a callable say of it. The outermost one that says something counts."""

    core: Core
    name: str
    docstring: str
    mark: ToolMark
    is_async: bool


def unwrapped(outermost: Callable[..., Any]) -> Unwrapped:
    """A callable, as a tool."""
    layers = list(_layers(outermost))
    positions, keywords = 0, set[str]()
    holder: Any = None
    for layer in layers:
        if isinstance(layer, partial):
            positions += len(layer.args)
            keywords.update(layer.keywords)
        elif inspect.ismethod(layer):
            positions += 1
            holder = _form_of(layer.__self__)
    core = Core(layers[-1], positions, frozenset(keywords), holder)
    mark = _mark(layers)
    names = (getattr(layer, "__name__", "__call__") for layer in layers)
    name = mark.name or next((n for n in names if n != "__call__"), None) or holder.__name__
    is_async = any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in layers)
    return Unwrapped(core, name, _docstring(layers), mark, is_async)


def _layers(layer: Any) -> Iterator[Any]:
    while True:
        yield layer
        if isinstance(layer, partial):
            layer = layer.func
        elif inspect.ismethod(layer):
            layer = layer.__func__
        elif inspect.isclass(layer) or getattr(layer, "__signature__", None) is not None:
            return
        elif hasattr(layer, "__wrapped__"):
            layer = layer.__wrapped__
        elif inspect.isroutine(layer) or not inspect.ismethod(layer.__call__):
            return
        else:
            layer = layer.__call__


def _form_of(instance: Any) -> Any:
    if isinstance(instance, type):
        return instance
    return getattr(instance, "__dict__", {}).get("__orig_class__", type(instance))


def _mark(layers: list[Any]) -> ToolMark:
    marks = list(filter(None, map(tool_mark, layers))) or [_UNMARKED]
    outer = marks[0]
    if all(mark is outer for mark in marks):
        return outer
    # Renaming a partial of a tool must not take away its approval.
    merged = {
        option: next(
            filter(None, (getattr(mark, option) for mark in marks)), getattr(outer, option)
        )
        for option in ("name", "confirm", "approver", "description", "schema", "max_chars")
    }
    return replace(marks[-1], **merged)


def _docstring(layers: list[Any]) -> str:
    for layer in layers:
        # A partial inherits the docstring of `partial`, and `__call__` that of `type`.
        if inspect.isroutine(layer) and not isinstance(layer, partial):
            text = layer.__doc__ if layer.__name__ == "__call__" else inspect.getdoc(layer)
        else:
            text = getattr(layer, "__dict__", {}).get("__doc__")
        if text and inspect.cleandoc(text) != inspect.getdoc(partial):  # `wraps` may copy that.
            return inspect.cleandoc(text)
    objects = (layer.__self__ for layer in layers if _is_call_method(layer))
    return next((inspect.cleandoc(type(each).__doc__ or "") for each in objects), "")


def _is_call_method(layer: Any) -> bool:
    return inspect.ismethod(layer) and layer.__name__ == "__call__"
