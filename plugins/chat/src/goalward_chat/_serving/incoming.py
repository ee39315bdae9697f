"""Reads what is new in an AG-UI request. The history and the state in it are never read."""

from hashlib import sha256
from typing import NamedTuple

from ag_ui.core import ResumeEntry, RunAgentInput, UserMessage

from goalward_chat._commands import Approve, Decline
from goalward_chat._messages import InvalidMessage, checked_key, checked_message


class Incoming(NamedTuple):
    """An answer to an interrupt, and the person's last message, each with its key."""

    answer: Approve | Decline | None
    is_cancelled: bool
    answer_key: str
    text: str | None
    text_key: str


def read_input(given: RunAgentInput, max_chars: int) -> Incoming:
    """Raises `InvalidMessage` if either part can't be taken."""
    entries = given.resume or []
    if len(entries) > 1:
        raise InvalidMessage("A conversation has one interrupt at a time. Resume only that one.")
    last, text, key = given.messages[-1] if given.messages else None, None, ""
    if isinstance(last, UserMessage):
        text, key = _text_in(last), checked_key(last.id)
        checked_message(text, max_chars)
    answer = _answer_in(entries[0]) if entries else None
    is_cancelled = bool(entries) and entries[0].status == "cancelled"
    named = f"{given.run_id!a} {answer!a}".encode()
    return Incoming(answer, is_cancelled, f"resume {sha256(named).hexdigest()}", text, key)


def _text_in(message: UserMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    texts = [getattr(part, "text", None) for part in message.content]
    if None in texts:
        raise InvalidMessage(
            "A conversation takes only text. Send the message without attachments."
        )
    return "\n".join(map(str, texts))


def _answer_in(entry: ResumeEntry) -> Approve | Decline:
    """Clients don't check a payload against its schema, so only an exact true approves."""
    payload, id = entry.payload, entry.interrupt_id
    if not (0 < len(id) <= 250 and id.isprintable()):
        raise InvalidMessage(f"{id!r:.60} is not the id of an interrupt.")
    verdict = (
        payload.get("approved") if isinstance(payload, dict) and len(payload) == 1 else payload
    )
    if entry.status == "cancelled" or verdict is False:
        return Decline(question=id)
    if verdict is True:
        return Approve(question=id)
    raise InvalidMessage('An interrupt is resolved with {"approved": true} or {"approved": false}.')
