"""Lists a platform's assistants, and their conversations."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from goalward import NotFound, Platform
from goalward.extending import agents_of
from goalward_chat._assistant import Assistant
from goalward_chat._places import read_turn

_PAGE = 500


@dataclass(frozen=True)
class ConversationSummary:
    """A conversation in a list. To open it, give its `id` and `caller` to `Conversation`."""

    id: str
    caller: Any
    turns: int
    updated_at: datetime


def assistants(platform: Platform) -> dict[str, Assistant]:
    """Those of a platform's agents that are assistants, by name."""
    return {name: each for name, each in agents_of(platform).items() if isinstance(each, Assistant)}


async def conversations(
    platform: Platform, assistant: Assistant, *, limit: int | None = None, **filters: Any
) -> list[ConversationSummary]:
    """An assistant's conversations, the latest first. `caller=` lists only that caller's."""
    found: dict[str, ConversationSummary] = {}
    offset = 0
    while page := await platform.summaries(
        agent=assistant.name, offset=offset, limit=_PAGE, **filters
    ):
        for summary in page:
            if limit is not None and len(found) >= limit:
                return list(found.values())
            if (place := read_turn(summary.id)) and place[0] not in found:
                try:
                    caller = (await platform.get(summary.id)).caller
                except NotFound:  # It has been pruned since it was listed.
                    continue
                found[place[0]] = ConversationSummary(
                    place[0], caller, place[1], summary.updated_at
                )
        offset += _PAGE
    return list(found.values())
