"""Checks what callers pass to a platform."""

from dataclasses import asdict
from enum import Enum, auto
from typing import Any

from pydantic_core import to_jsonable_python

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Budget, overriding
from goalward._journal.events import ID_SEPARATOR, Data

_LONGEST_ID = 200
_LARGEST_COUNT = 10**12
_NO_LIMITS = Budget()


class _Anyone(Enum):
    ANYONE = auto()

    def __repr__(self) -> str:
        return "ANYONE"


ANYONE = _Anyone.ANYONE
"""No filter by caller. It isn't `None`, which by a slip would show one caller everybody's runs."""


def checked_budget(budget: object, general: Budget) -> Budget:
    """A run's own budget, with the settings' for the limits that it leaves out."""
    if not isinstance(budget, Budget):
        raise GoalwardError(
            f"A budget is a Budget, such as Budget(actions=20), not {budget!r:.60}."
        )
    return overriding(budget, general)


def budget_data(own: object, general: Budget) -> Data | None:
    """A run's budget as the journal keeps it."""
    if own is None and general == _NO_LIMITS:
        return None
    return asdict(checked_budget(_NO_LIMITS if own is None else own, general))


def checked_id(id: str) -> str:
    """The id, if a run can have it."""
    if (
        not (isinstance(id, str) and 0 < len(id) <= _LONGEST_ID and id.isprintable())
        or ID_SEPARATOR in id
    ):
        raise GoalwardError(
            f"{id!r:.60} can't be a run's id. Use 1 to {_LONGEST_ID} printable characters, "
            f"other than {ID_SEPARATOR}."
        )
    return id


def checked_key(key: object) -> str:
    """The key, if a signal can have it."""
    if not (isinstance(key, str) and 0 < len(key) <= _LONGEST_ID and key.isprintable()):
        raise GoalwardError(
            f"{key!r:.60} can't be a signal's key. Use 1 to {_LONGEST_ID} printable characters."
        )
    return key


def caller_data(caller: Any) -> Any:
    """A caller as the journal keeps it."""
    try:
        return None if caller is None else to_jsonable_python(caller)
    except ValueError:
        raise GoalwardError(
            f"The caller is kept as JSON, which this {type(caller).__name__} is not. Pass an id."
        ) from None


def check_page(offset: int, limit: int | None) -> None:
    """Refuse bounds that a store can't take."""
    if not 0 <= min(offset, limit or 0) <= max(offset, limit or 0) <= _LARGEST_COUNT:
        raise GoalwardError(f"offset and limit are whole numbers from 0 to {_LARGEST_COUNT}.")
