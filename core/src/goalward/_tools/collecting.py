"""Collects what a tool yields into a list, since a generator is no result."""

import collections.abc as abc
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from goalward._declarations.codec import BadValue
from goalward._declarations.forms import alternatives, union_of

MAX_ITEMS = 100_000

_ITERABLES = (
    *(abc.Iterable, abc.Iterator, abc.Generator),
    *(abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator),
)


def collecting(
    call: Callable[..., Any], name: str, *, is_async: bool, makes_list: bool = False
) -> Callable[..., Any]:
    """The call, made to give its whole result. With `makes_list`, any iterable becomes a list.

    A plain generator runs in the call's own thread, while its services are still open.
    """

    def whole(**made: Any) -> Any:
        result = call(**made)
        is_pending = inspect.isawaitable(result) or isinstance(result, abc.AsyncIterable)
        return (
            _awaited(result, name, makes_list) if is_pending else _listed(result, name, makes_list)
        )

    async def whole_async(**made: Any) -> Any:
        return await _awaited(call(**made), name, makes_list)

    chosen: Callable[..., Any] = whole_async if is_async else whole
    chosen.__name__ = name
    return chosen


def collected_form(declared: Any) -> Any:
    """The type of the whole result of a function with some return type."""
    members = list(alternatives(declared))
    forms = [_collected(form) for form, _ in members]
    if forms == [form for form, _ in members]:
        return declared
    pairs = zip(forms, members, strict=True)
    return union_of([Annotated[(form, *marks)] if marks else form for form, (_, marks) in pairs])


def is_iterable_form(declared: Any) -> bool:
    """Whether a return type promises only something to iterate over, or `None`."""
    forms = [form for form, _ in alternatives(declared) if form is not type(None)]
    return bool(forms) and all((get_origin(form) or form) in _ITERABLES for form in forms)


def _collected(form: Any) -> Any:
    origin, arguments = get_origin(form) or form, get_args(form) or (Any,)
    if origin in _ITERABLES:
        return list[arguments[0]]  # type: ignore[valid-type]
    return collected_form(arguments[-1]) if origin in (abc.Awaitable, abc.Coroutine) else form


async def _awaited(result: Any, name: str, makes_list: bool) -> Any:
    while inspect.isawaitable(result):
        result = await result
    if not isinstance(result, abc.AsyncIterable):
        return _listed(result, name, makes_list)
    items: list[Any] = []
    try:
        async for item in result:
            _add(items, item, name)
    finally:
        if inspect.isasyncgen(result):
            await result.aclose()
    return items


def _listed(result: Any, name: str, makes_list: bool) -> Any:
    is_collection = makes_list and isinstance(result, abc.Iterable)
    if not (is_collection or isinstance(result, abc.Iterator)):
        return result
    items: list[Any] = []
    try:
        for item in result:
            _add(items, item, name)
    finally:
        if inspect.isgenerator(result):
            result.close()
    return items


def _add(items: list[Any], item: Any, name: str) -> None:
    if len(items) == MAX_ITEMS:
        raise BadValue(
            f"{name} ran, but yielded over {MAX_ITEMS:,} items. A tool's result is collected "
            "into a list, so have it stop sooner."
        )
    items.append(item)
