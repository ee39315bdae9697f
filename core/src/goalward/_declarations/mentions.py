"""What a function's code names."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any


def mentioned_by(function: Callable[..., Any]) -> Iterator[object]:
    """What a function names, itself or through its closures and the helpers in its module."""
    pending, seen = [function], set()
    while pending:
        plain = inspect.unwrap(getattr(helper := pending.pop(), "__func__", helper))
        if not inspect.isfunction(plain) or plain in seen:
            continue
        seen.add(plain)
        names = list(names_in(plain.__code__))
        named = [plain.__globals__[name] for name in names if name in plain.__globals__]
        modules = [vars(value) for value in named if inspect.ismodule(value)]
        enclosed = list(_enclosed(plain))
        yield from (*named, *enclosed, *(m[name] for m in modules for name in names if name in m))
        pending += filter(inspect.isfunction, enclosed)
        pending += (
            f for f in named if inspect.isfunction(f) and f.__globals__ is plain.__globals__
        )


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has yet to be assigned
            yield cell.cell_contents


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names, its inner functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
