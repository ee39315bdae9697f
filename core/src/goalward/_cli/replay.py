"""`goalward replay` and `goalward diff`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from goalward._cli import options, stored
from goalward._cli.output import command, say
from goalward._declarations.errors import NotFound
from goalward._journal.events import Event, root_of
from goalward._journal.wording import undone_line
from goalward._kernel.fold import Journal
from goalward._platform.platform import Platform
from goalward._platform.replay.comparing import compare
from goalward._platform.replay.recording import Recording, read_export
from goalward._platform.replay.replaying import first_difference

_HELP = "A run's id, a unique prefix of it, or a file that `goalward export` wrote."
_NOTICE = (
    "Plain code in actions does run, with whatever effects it has. Models, tools, ctx.once and "
    "people are answered from the journal. Guarded and undoable steps are not run."
)


def replay(
    run: Annotated[str, typer.Argument(metavar="RUN", help=_HELP)],
    targets: stored.Targets = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Run today's code against a recorded run, with no model. Plain code in actions does run."""

    async def find_difference() -> tuple[str | None, list[str]]:
        async with stored.open_platform(targets, None, store) as platform:
            events = await _journal(platform, run)
            try:
                platform._host.agent(events[0].path[0])
            except NotFound:
                raise NotFound(
                    f"The run needs the code of {events[0].path[0]}. Say where that is with "
                    "--target FILE, or with `targets` in goalward.toml."
                ) from None
            say(_NOTICE)
            if events[-1].kind != "run_stopped":
                say(
                    f"The journal ends in mid-run, after {len(events)} events. No more is compared."
                )
            return await first_difference(platform._host, events), _waits_and_undos(events)

    with command(as_json) as output:
        difference, standing = asyncio.run(find_difference())
        for line in standing if difference is None else ():
            say(line)
        text = f"The first difference (recorded → now):\n{difference}"
        output.result(text if difference else "No difference.", {"difference": difference})
        raise typer.Exit(int(difference is not None))


def diff(
    first: Annotated[str, typer.Argument(metavar="A", help=_HELP)],
    second: Annotated[str, typer.Argument(metavar="B", help=_HELP)],
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Compare two runs' plans and values. No code runs."""

    async def find_differences() -> list[str]:
        async with stored.open_store(store) as platform:
            return compare(*[Recording(await _journal(platform, run)) for run in (first, second)])

    with command(as_json) as output:
        differences = asyncio.run(find_differences())
        output.result("\n".join(differences) or "No difference.", {"differences": differences})
        raise typer.Exit(int(bool(differences)))


def _waits_and_undos(events: list[Event]) -> list[str]:
    """What the recorded run still waits for, and what it has undone."""
    root = Journal(events).state.top
    waits = root.stop["explanation"].splitlines() if root.stop and root.open_questions else []
    return waits + undone_line(root.undone.values())


async def _journal(platform: Platform, run: str) -> list[Event]:
    """A child's id means its whole tree."""
    if run.endswith((".jsonl", ".json")) or await asyncio.to_thread(Path(run).is_file):
        return read_export(Path(run))
    return (await platform.get(root_of(await stored.find_run(platform, run)))).events
