"""Commands for the shop's desk, and a way to talk to any other assistant."""

from contextlib import asynccontextmanager

from goalward import Platform
from goalward_chat import Conversation, Pursue, Supply, Understanding

ADA = {"Login": {"email": "ada@example.com"}}
BO = {"Login": {"email": "bo@example.com"}}
MISTAKE = {"Cancellation": {"reason": "ordered by mistake"}}


def order(id):
    return {"OrderNumber": {"order_id": id}}


def cancel(id, login=ADA):
    return Pursue(goal="cancel_order", values=login | order(id) | MISTAKE)


def supply(**values):
    return Supply(values=values)


def meaning(*commands):
    return Understanding(commands=list(commands))


@asynccontextmanager
async def talking(assistant, given=(), **options):
    """A conversation, and its platform."""
    options["settings"] = {"backoff": 0} | options.get("settings", {})
    async with Platform(agents=[assistant], **options) as platform:
        yield Conversation(platform, assistant, "c", given=given), platform
