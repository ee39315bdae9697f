"""`goalward export`."""

import asyncio
import json

from goalward._cli import options, stored
from goalward._cli.output import command
from goalward._journal.events import Event, event_to_json, root_of

_FORMAT = 1


def export(run_id: stored.RunId, store: stored.Store = None, as_json: options.Json = False) -> None:
    """Print a run's journal as JSON Lines."""

    async def read() -> list[Event]:
        async with stored.open_store(store) as platform:
            return (await platform.get(root_of(await stored.find_run(platform, run_id)))).events

    with command(as_json) as output:
        first, *rest = map(event_to_json, asyncio.run(read()))
        for line in [f'{{"format":{_FORMAT},{first.removeprefix("{")}', *rest]:
            # In ASCII, it is safe from a shell's code page, and safe on a terminal.
            output.stream.write(json.dumps(json.loads(line), separators=(",", ":")) + "\n")
        output.stream.flush()
