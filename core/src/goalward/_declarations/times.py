"""Lengths and points of time, as users give them."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Protocol, TypeAlias

from goalward._declarations.errors import DefinitionError

Duration: TypeAlias = float | timedelta

_LONGEST = timedelta(days=100 * 365)


class TellsTime(Protocol):
    """A clock."""

    def now(self) -> datetime:
        """The time, with its zone."""


class SystemClock:
    """The clock of this machine."""

    now = staticmethod(partial(datetime.now, UTC))


def is_duration(value: object) -> bool:
    """Whether it is a length of time above 0, and of at most a hundred years."""
    if isinstance(value, timedelta):
        return timedelta(0) < value <= _LONGEST
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and 0 < value <= _LONGEST.total_seconds()  # type: ignore[operator]


def checked_expiry(expires: Duration | None) -> Duration | None:
    """What was given as `expires=`."""
    if expires is not None and not is_duration(expires):
        raise DefinitionError(
            f"expires={expires!r} must be seconds or a timedelta, above 0 and under 100 years."
        )
    return expires


def checked_time(when: datetime | Duration) -> datetime | Duration:
    """A time with a zone, or a length of time. Either may have passed already."""
    if isinstance(when, datetime):
        if when.utcoffset() is None:
            raise DefinitionError(
                f"The time {when} has no zone, so it could mean any of several. Give it "
                'tzinfo=datetime.UTC, or a zone such as ZoneInfo("Europe/Paris").'
            )
    elif not (isinstance(when, int | float | timedelta) and (not when or is_duration(abs(when)))):
        raise DefinitionError(f"WaitFor.time takes a datetime or a timedelta, not {when!r}.")
    return when


def after(now: datetime, when: datetime | Duration) -> datetime:
    """A time, or the end of a length of time that starts now, in UTC."""
    if isinstance(when, datetime):
        return when.astimezone(UTC)
    return now.astimezone(UTC) + (when if isinstance(when, timedelta) else timedelta(seconds=when))
