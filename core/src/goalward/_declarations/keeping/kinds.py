"""The standard classes whose values can be taken apart, and put together again exactly."""

import ipaddress
import re
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import TzInfo

from goalward._declarations.forms import is_record

PLAIN = frozenset({str, int, bool, bytes, type(None)})
"""The classes for whose own instances `==` tells all."""


class Scalar(NamedTuple):
    """`parts` gives simpler values, from which `make` builds an instance of a class or subclass."""

    parts: Callable[[Any], Sequence[Any]]
    make: Callable[..., Any]


def _with_fold(base: Any) -> Callable[..., Any]:
    return lambda cls, *parts: base.__new__(cls, *parts[:-1], fold=parts[-1])


def _called(cls: Any, *parts: Any) -> Any:
    return cls(*parts)


_DAY, _HOUR = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")
_WRITTEN_AS_TEXT = (
    *(UUID, Fraction, type(Path()), PurePosixPath, PureWindowsPath),
    *(ipaddress.IPv4Address, ipaddress.IPv4Interface, ipaddress.IPv4Network),
    *(ipaddress.IPv6Address, ipaddress.IPv6Interface, ipaddress.IPv6Network),
)

# Where it can be helped, no method of a subclass is called, since it may do anything.
SCALARS: dict[type, Scalar] = {
    str: Scalar(lambda v: [str.__str__(v)], str.__new__),
    int: Scalar(lambda v: [int.__format__(v, "x")], lambda cls, text: int.__new__(cls, text, 16)),
    float: Scalar(lambda v: [float.__repr__(v)], float.__new__),
    complex: Scalar(lambda v: [complex.__repr__(v)], complex.__new__),
    Decimal: Scalar(lambda v: [Decimal.__str__(v)], Decimal.__new__),
    bytes: Scalar(lambda v: [b64encode(v).decode()], lambda c, t: bytes.__new__(c, b64decode(t))),
    bytearray: Scalar(lambda v: [bytes(v)], _called),
    date: Scalar(attrgetter(*_DAY), date.__new__),
    time: Scalar(attrgetter(*_HOUR, "fold"), _with_fold(time)),
    datetime: Scalar(attrgetter(*_DAY, *_HOUR, "fold"), _with_fold(datetime)),
    timedelta: Scalar(attrgetter("days", "seconds", "microseconds"), timedelta.__new__),
    timezone: Scalar(lambda v: v.__getinitargs__(), _called),
    TzInfo: Scalar(lambda v: [v.utcoffset(None).total_seconds()], _called),
    ZoneInfo: Scalar(lambda v: [v.key], ZoneInfo.__new__),
    tzinfo: Scalar(lambda v: [], tzinfo.__new__),
    re.Pattern: Scalar(attrgetter("pattern", "flags"), lambda cls, *parts: re.compile(*parts)),
    **dict.fromkeys(_WRITTEN_AS_TEXT, Scalar(lambda v: [str(v)], _called)),
}

SEQUENCES = frozenset({list, tuple, deque})
SETS = frozenset({set, frozenset})
MAPPINGS = frozenset({dict, OrderedDict, Counter, defaultdict})
CONTAINERS = SEQUENCES | SETS | MAPPINGS

BY_NAME: dict[str, type] = {cls.__name__: cls for cls in (*SCALARS, *CONTAINERS, bool)}


@lru_cache(maxsize=4096)
def _standard_base(cls: type) -> Any:
    if issubclass(cls, Enum) or is_record(cls):
        return None
    return next((base for base in cls.__mro__ if base in SCALARS or base in CONTAINERS), None)


def kind_of(value: Any) -> Any:
    """The nearest of these classes that a value is an instance of. An enum or record has none."""
    cls: type = type(value)
    return _standard_base(cls)


def contents(container: Any, kind: Any) -> list[Any]:
    """A container's items, or its pairs of a key and a value."""
    return list(kind.items(container) if kind in MAPPINGS else kind.__iter__(container))


def setting(container: Any, kind: type) -> Any:
    """What a container has besides its contents: a `maxlen`, a `default_factory` or `None`."""
    if kind is deque:
        return container.maxlen
    return container.default_factory if kind is defaultdict else None


def filled(cls: Any, kind: Any, own_setting: Any, items: list[Any]) -> Any:
    """A container of a class or subclass, with some `contents`."""
    if kind in (tuple, frozenset):
        return kind.__new__(cls, items)
    container = kind.__new__(cls)
    if kind is deque:
        deque.__init__(container, items, own_setting)
    elif kind is defaultdict:
        defaultdict.__init__(container, own_setting, items)
    elif kind is OrderedDict:
        for key, item in items:
            OrderedDict.__setitem__(container, key, item)
    else:
        (dict if kind is Counter else kind).__init__(container, items)
    return container
