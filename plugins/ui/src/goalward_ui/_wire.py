"""JSON between the server and the page."""

import json
from datetime import datetime
from math import isfinite
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

_LARGEST_EXACT = 2**53 - 1


class Asked(BaseModel):
    """The query or the body of a request."""

    model_config = ConfigDict(extra="forbid")


class Id(Asked):
    id: str = Field(min_length=1)


def to_json(data: Any) -> str:
    """JSON that a browser reads exactly. Times are seconds since 1970."""
    return json.dumps(_exact(data), separators=(",", ":"))


def in_order(data: Any) -> Any:
    """Data to be shown. JavaScript would sort keys that are numbers, so those go as `$pairs`."""
    if isinstance(data, dict):
        shown = {key: in_order(value) for key, value in data.items()}
        is_unsafe = any(str(key).isdigit() or key == "$pairs" for key in shown)
        return {"$pairs": list(shown.items())} if is_unsafe else shown
    return list(map(in_order, data)) if isinstance(data, list) else data


def _exact(data: Any) -> Any:
    """JavaScript would round a large whole number, and a person may be approving that number."""
    if isinstance(data, dict):
        return {key: _exact(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_exact, data))
    if isinstance(data, datetime):
        return data.timestamp()
    is_large = isinstance(data, int) and abs(data) > _LARGEST_EXACT
    is_inexact = is_large or (isinstance(data, float) and not isfinite(data))
    return str(data) if is_inexact else data
