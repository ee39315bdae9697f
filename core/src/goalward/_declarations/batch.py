"""What comes of running a subagent for each item of a list."""

from typing import Any, Generic

from pydantic import BaseModel
from typing_extensions import TypeVar

from goalward._declarations.vocabulary import Status

_T = TypeVar("_T")
_Item = TypeVar("_Item", default=Any)

MOST_ITEMS = 100_000


class Failure(BaseModel, Generic[_Item]):
    """An item whose run has no result, with its place in the list."""

    index: int
    item: _Item
    status: Status
    reason: str


class Batch(BaseModel, Generic[_T]):
    """The `results` of the items that completed, in the list's order, and the `failures`."""

    results: list[_T]
    failures: list[Failure]
