"""`goalward signal`."""

from typing import Annotated

import typer

from goalward._cli import options, stored
from goalward._cli.driving import Session
from goalward._cli.hints import Hints
from goalward._cli.inputs import read_value
from goalward._cli.output import command, say
from goalward._declarations.errors import GoalwardError
from goalward._execution.signals import never_awaited, signal_types
from goalward._execution.tree import TreeAgents
from goalward._journal.events import root_of

Signal = Annotated[str, typer.Argument(metavar="TYPE=VALUE", help="Type=JSON, or Type=@file.")]
Key = Annotated[
    str | None,
    typer.Option("--key", metavar="KEY", help="A signal whose key has been used is ignored."),
]


def signal(
    run_id: stored.RunId,
    value: Signal,
    key: Key = None,
    targets: stored.Targets = None,
    models: options.Models = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Give a run a value that it waits for, or will, and go on with it."""
    with command(as_json) as output:
        platform = stored.open_platform(targets, models, store)
        session = Session(platform, Hints(targets, models, store), output)

        async def begin() -> None:
            await send_signal(session, await stored.find_run(platform, run_id), value, key)

        raise typer.Exit(session.drive(begin))


async def send_signal(session: Session, id: str, entry: str, key: str | None) -> None:
    """Send `Type=VALUE` to a run, or to one of its children."""
    platform = session.platform
    await session.take_up(root_of(id))
    run = await platform.get(id)
    awaited = signal_types(TreeAgents(platform._host), run._tree, run._state)
    name, equals, source = (part.strip() for part in entry.partition("="))
    if not (equals and name.isidentifier()) and name not in awaited:
        example = f"{next(iter(awaited), 'Type')}={{…}}"
        raise GoalwardError(f"A signal is written as '{example}', not as {entry!r:.60}.")
    if name not in awaited:
        raise GoalwardError(never_awaited(run._state, name, awaited))
    if not equals:
        raise GoalwardError(f"Give the signal's value too: '{name}={{…}}'.")
    value = read_value(awaited[name][0], source, f"The signal {name}", exact=True)
    if key in run._tree.signal_keys:
        say(f"The run has had a signal with the key {key}, so this one is ignored.")
    await platform.signal(
        id, {name: value} if isinstance(value, dict) else value, key=key, wait=False
    )
