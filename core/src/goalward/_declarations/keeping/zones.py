"""A short note for the two kinds of time zone that most datetimes have."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def zone_between(value: datetime, copy: datetime) -> str | int | None:
    """The zone that `in_zone` would have to move a copy into, if that gives the value exactly."""
    own = value.tzinfo
    zone = 0 if own is UTC else own.key if type(own) is ZoneInfo else None
    if zone is None or copy.tzinfo is own:
        return None
    try:
        moved = in_zone(copy, zone)
    except (OverflowError, ValueError, ZoneInfoNotFoundError):
        return None
    return zone if moved.tzinfo is own and moved == value and moved.fold == value.fold else None


def in_zone(copy: Any, zone: str | int) -> Any:
    """The same moment in a zone. A field whose type has changed since is left as it is."""
    if not isinstance(copy, datetime) or copy.tzinfo is None:
        return copy
    return copy.astimezone(ZoneInfo(zone) if isinstance(zone, str) else UTC)
