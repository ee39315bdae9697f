"""`goalward check --reach`, `--lock` and `--locked`."""

import asyncio
from dataclasses import asdict
from pathlib import Path

from goalward._analysis.lock import refuse_more, write_lock
from goalward._analysis.reach import BLIND_SPOTS, Reach, reach
from goalward._cli.output import Output, say
from goalward._cli.stored import open_targets
from goalward._declarations.errors import GoalwardError
from goalward._platform.engines import MEMORY


def report_reach(
    output: Output, target: str, models: list[str] | None, path: Path, *, lock: bool, locked: bool
) -> None:
    """Print the reach of a target's exported goals, once it is pinned or compared if asked."""
    if lock and locked:
        raise GoalwardError("--lock writes the lock file, and --locked checks it. Give only one.")
    platform = open_targets([target], models, MEMORY)

    async def find() -> list[Reach]:
        async with platform:
            return await reach(platform)

    if not (reaches := asyncio.run(find())):
        raise GoalwardError(f"{target} exports no goal. Write @goal(export=True) on one.")
    if locked:
        refuse_more(reaches, path)
    if lock:
        write_lock(reaches, path)
        say(f"Pinned {', '.join(each.name for each in reaches)} in {path}.")
    output.result(
        "\n\n".join([*map(str, reaches), BLIND_SPOTS]),
        {"reach": list(map(asdict, reaches)), "blind_spots": BLIND_SPOTS},
    )
