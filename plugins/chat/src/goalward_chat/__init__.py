"""Conversations that the planner leads. A model only says what a message means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from goalward import hookimpl

if TYPE_CHECKING:
    from goalward_chat._assistant import Assistant
    from goalward_chat._commands import (
        Approve,
        Clarify,
        Decline,
        Drop,
        Pursue,
        Say,
        Supply,
        Understanding,
    )
    from goalward_chat._conversation import Conversation
    from goalward_chat._listing import ConversationSummary, assistants, conversations
    from goalward_chat._messages import InvalidMessage
    from goalward_chat._replies import Reply, Turn, Update
    from goalward_chat._serving.app import ChatApp
    from goalward_chat._wording import Wording

__all__ = [
    "Approve",
    "Assistant",
    "ChatApp",
    "Clarify",
    "Conversation",
    "ConversationSummary",
    "Decline",
    "Drop",
    "InvalidMessage",
    "Pursue",
    "Reply",
    "Say",
    "Supply",
    "Turn",
    "Understanding",
    "Update",
    "Wording",
    "assistants",
    "conversations",
]

_HOMES = {
    "_assistant": ("Assistant",),
    "_commands": (
        "Approve",
        "Clarify",
        "Decline",
        "Drop",
        "Pursue",
        "Say",
        "Supply",
        "Understanding",
    ),
    "_conversation": ("Conversation",),
    "_listing": ("ConversationSummary", "assistants", "conversations"),
    "_messages": ("InvalidMessage",),
    "_replies": ("Reply", "Turn", "Update"),
    "_serving.app": ("ChatApp",),
    "_wording": ("Wording",),
}


def __getattr__(name: str) -> Any:
    """Every platform loads every plugin, so nothing here is imported until it is used."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@hookimpl
def goalward_commands() -> dict[str, object]:
    """Offer `chat`."""
    from goalward_chat._command import app

    return {"chat": app}
