"""`goalward export`."""

import asyncio
import json
from collections.abc import Iterable
from typing import TextIO

from goalward._cli import options, stored
from goalward._cli.output import can_show, command
from goalward._kernel.events import Event, event_to_json, root_of

_FORMAT = 1


def export(run_id: stored.RunId, store: stored.Store = None, as_json: options.Json = False) -> None:
    """Print a run's journal as JSON Lines."""

    async def read() -> list[Event]:
        async with stored.open_store(store) as platform:
            return (await platform.get(root_of(await stored.find_run(platform, run_id)))).events

    with command(as_json) as output:
        first, *rest = map(event_to_json, asyncio.run(read()))
        _write_lines(output.stream, [f'{{"format":{_FORMAT},{first.removeprefix("{")}', *rest])


def _write_lines(stream: TextIO, lines: Iterable[str]) -> None:
    """JSON as it is, in UTF-8. A terminal gets escapes for what it can't be shown."""
    for line in lines:
        is_unsafe = stream.isatty() and not can_show(line, stream)
        stream.buffer.write(f"{json.dumps(json.loads(line)) if is_unsafe else line}\n".encode())
    stream.flush()
