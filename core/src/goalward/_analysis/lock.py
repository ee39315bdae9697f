"""A file that pins what exported goals can get to."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from goalward._analysis.reach import Reach, reach
from goalward._declarations.codec import describe
from goalward._declarations.errors import GoalwardError
from goalward._execution.host import HasHost
from goalward._journal.events import Data

DEFAULT_LOCK = "goalward.lock"
_CURE = "goalward check TARGET --lock"


class _Lock(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    version: Literal[1]
    goals: dict[str, dict[str, Data]]


async def check_lock(platform: HasHost, path: str | os.PathLike[str] | None = None) -> None:
    """Raise unless all that the exported goals can get to is as the lock file pins it."""
    platform._host.groups.freeze()  # A server could otherwise add a tool after the check.
    refuse_more(await reach(platform), Path(path or DEFAULT_LOCK))


def refuse_more(reaches: list[Reach], path: Path) -> None:
    """Raise if anything is new or has changed. To have less than the lock allows is no fault."""
    pinned = _read(path)
    _refuse_unseen(reaches, f"compared with {path}")
    if lines := [f"  {line}" for each in reaches for line in _excess(each, pinned.get(each.name))]:
        heading = f"The exported goals can get to more than {path} allows:"
        raise GoalwardError("\n".join([heading, *lines, f"If that is intended, pin it: {_CURE}"]))


def write_lock(reaches: list[Reach], path: Path) -> None:
    """Pin some goals. The file keeps its other goals, which may be another target's."""
    _refuse_unseen(reaches, "pinned")
    goals = (_read(path) if path.exists() else {}) | {each.name: each.parts for each in reaches}
    text = json.dumps({"version": 1, "goals": goals}, indent=2, sort_keys=True)
    try:
        path.write_text(f"{text}\n", "utf-8")
    except OSError as error:
        raise GoalwardError(f"{path} can't be written: {error.strerror}.") from None


def _excess(now: Reach, pinned: dict[str, Data] | None) -> Iterator[str]:
    if pinned is None:
        yield f"{now.name} is newly exported"
        return
    for label, details in json.loads(json.dumps(now.parts)).items():
        if (before := pinned.get(label)) is None:
            yield f"{now.name}: {label} is new"
        elif changed := sorted(k for k in details | before if details.get(k) != before.get(k)):
            yield f"{now.name}: {label} has changed ({', '.join(changed)})"


def _refuse_unseen(reaches: list[Reach], purpose: str) -> None:
    # A group that is down now is tried again on its next use, and could then have any tools.
    if unseen := dict.fromkeys(f"  {why}" for each in reaches for why in each.unseen):
        raise GoalwardError("\n".join([f"Tools that can't be listed can't be {purpose}:", *unseen]))


def _read(path: Path) -> dict[str, dict[str, Data]]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise GoalwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise GoalwardError(
            f"The lock file {path} can't be read: {error.strerror}. Write it with: {_CURE}"
        ) from None
    try:
        return _Lock.model_validate_json(text).goals
    except ValidationError as error:
        # To delete it would approve, unseen, whatever has changed since it was written.
        if re.search("^<{7} ", text, re.MULTILINE):
            raise GoalwardError(f"{path} has a merge conflict. Resolve it.") from None
        first = error.errors()[0]
        if first["loc"] == ("version",) and isinstance(first["input"], int) and first["input"] > 1:
            raise GoalwardError(
                f"{path} has version {first['input']}. Upgrade Goalward to read it."
            ) from None
        raise GoalwardError(
            f"{path} is not a lock file: {describe(error)}. Restore it, or delete it and run: "
            f"{_CURE}"
        ) from None
