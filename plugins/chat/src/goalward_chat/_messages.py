"""Checks what is sent to a conversation, before anything is stored."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

from goalward import GoalwardError
from goalward_chat._asks import LARGEST_DRAFT
from goalward_chat._commands import (
    MOST_COMMANDS,
    Approve,
    Clarify,
    Decline,
    Drop,
    Pursue,
    Say,
    Supply,
)
from goalward_chat._memory import Meaning

_Command: TypeAlias = Pursue | Supply | Approve | Decline | Drop | Clarify | Say
Sendable: TypeAlias = str | _Command | Sequence[_Command]

_LONGEST_KEY = 200


class InvalidMessage(GoalwardError):
    """A message is empty, too long or no message at all. The conversation is as it was."""


def checked_message(message: object, max_chars: int) -> str | Meaning:
    """A message's text, or the meaning of its commands."""
    if isinstance(message, str):
        if len(message) > max_chars:
            raise InvalidMessage(
                f"A message may have up to {max_chars:,} characters, and this has "
                f"{len(message):,}. Send it in parts."
            )
        if not message.strip():
            raise InvalidMessage("The message is empty. Say what you would like to do.")
        try:
            message.encode()
        except UnicodeEncodeError:
            raise InvalidMessage("The message is not valid Unicode. Send it as UTF-8.") from None
        return message
    commands: list[Any] = list(message) if isinstance(message, list | tuple) else [message]
    if not (0 < len(commands) <= MOST_COMMANDS and all(isinstance(c, _Command) for c in commands)):
        raise InvalidMessage(
            f"A message is text, a command such as Pursue(goal=…), or a list of 1 to "
            f"{MOST_COMMANDS} commands, not {message!r:.60}."
        )
    try:
        data = [command.model_dump(mode="json") for command in commands]
        size = len(json.dumps(data, ensure_ascii=False).encode())
    except ValueError as error:
        raise InvalidMessage(f"A command's values must be JSON: {error}") from None
    if size > 4 * LARGEST_DRAFT:
        raise InvalidMessage(f"Commands may take up to {4 * LARGEST_DRAFT:,} bytes as JSON.")
    return Meaning(commands=data, source="sender")


def checked_key(key: object) -> str:
    """The key, if a message can have it."""
    if not (isinstance(key, str) and 0 < len(key) <= _LONGEST_KEY and key.isprintable()):
        raise InvalidMessage(
            f"{key!r:.60} can't be a message's key. Use 1 to {_LONGEST_KEY} printable characters."
        )
    return key
