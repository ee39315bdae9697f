"""A recorded run as a regression test."""

import os
from pathlib import Path
from typing import Any

from goalward._platform.platform import Platform
from goalward._platform.replay.recording import read_export
from goalward._platform.replay.replaying import first_difference
from goalward.testing._blocking import to_completion


def assert_replays(path: str | os.PathLike[str], *agents: object, **options: Any) -> None:
    """Assert that some agents still do what a file from `goalward export` recorded.

    Models, tools, `ctx.once` and people are answered from the file, and guarded and
    undoable steps are not run. All other code does run. `options` are `Platform`'s.
    """
    __tracebackhide__ = True
    events = read_export(Path(path))

    async def replay() -> str | None:
        async with Platform(agents=agents, **options) as platform:
            return await first_difference(platform._host, events)

    if difference := to_completion(replay()):
        raise AssertionError(f"The replay differs from {path} (recorded → now):\n{difference}")
