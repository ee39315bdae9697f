"""Two versions of one thing, in a line for each place where they differ."""

from os.path import commonprefix
from typing import Any

from pydantic_core import to_json

from goalward._declarations.differences import ABSENT, differences, spell_path
from goalward._journal.events import Event
from goalward._journal.wording import brief, listed, setback_line

_WIDTH = 120


def contrast(before: Any, after: Any, name: str) -> list[str]:
    """Such as `Order.total: 10 → 12`, for JSON data."""
    return [
        f"{spell_path((name, *path))}: {_both(old, new)}"
        for path, old, new in differences(before, after)
    ]


def contrast_records(before: list[Any], after: list[Any]) -> list[str]:
    """For the values that a step returned or a run was given."""
    kinds = [
        [record and (record["type"], record.get("name")) for record in each]
        for each in (before, after)
    ]
    if kinds[0] != kinds[1]:
        return [f"{_values(before)} → {_values(after)}"]
    pairs = ((old, new) for old, new in zip(before, after, strict=True) if old)
    return [
        line
        for old, new in pairs
        for line in contrast(old["data"], new["data"], old.get("name") or old["type"])
    ]


def contrast_endings(before: Event, after: Event) -> list[str]:
    """Failures are alike if their kind is, since messages hold ids, times and addresses."""
    if before.kind == after.kind == "step_finished":
        return contrast_records(before.data["values"], after.data["values"])
    kinds = [(e.data.get("status"), e.data.get("error", {}).get("type")) for e in (before, after)]
    return [] if kinds[0] == kinds[1] else [f"{outcome(before)} → {outcome(after)}"]


def outcome(ending: Event) -> str:
    """How a step ended, in a few words."""
    if ending.kind == "step_finished":
        return _values(ending.data["values"])
    return setback_line(ending.data["status"], ending.data["error"])


def title(path: tuple[str, ...], attempt: str) -> str:
    """Such as `Desk > Refund > pay`, or `pay#2` for a step's second start."""
    return " > ".join([*path, attempt.removesuffix("#1")])


def _values(records: list[Any]) -> str:
    return listed(brief(record) for record in records if record) or "None"


def _both(old: Any, new: Any) -> str:
    texts = ["nothing" if each is ABSENT else to_json(each).decode() for each in (old, new)]
    # Of two long texts, show the part where they begin to differ.
    start = max(len(commonprefix(texts)) - _WIDTH // 3, 0) if max(map(len, texts)) > _WIDTH else 0  # noqa: RUF071
    cut = (
        "…" * bool(start) + t[start : start + _WIDTH] + "…" * (len(t) > start + _WIDTH)
        for t in texts
    )
    return " → ".join(cut)
