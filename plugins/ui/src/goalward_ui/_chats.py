"""Conversations with assistants, where the chat plugin is installed."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from goalward import GoalwardError, NotFound, Platform
from goalward_ui._wire import Asked, in_order

if TYPE_CHECKING:
    from goalward_chat import Assistant, Conversation, Turn

_CONVERSATIONS_LISTED = 50
_TURNS_SHOWN = 100
_OWN = "page-"


class Desk(Asked):
    assistant: str


class Talk(Desk):
    id: str = Field(min_length=1)


class Button(Asked):
    command: Literal["approve", "decline", "pursue", "drop"]
    subject: str = ""


class Send(Talk):
    """The page chooses the `key`, so that a message that is sent again counts once."""

    key: str
    message: str | Button


class Chats:
    """The page writes only in the conversations that it began.

    In anyone else's, a reply that was shown here would count as shown to them, and their next yes
    could approve what they had never seen.
    """

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._callers: dict[tuple[str, str], Any] = {}
        self.assistants: dict[str, Assistant] = {}
        if find_spec("goalward_chat"):
            from goalward_chat import assistants

            self.assistants = assistants(platform)

    async def names(self, _: Asked) -> list[str]:
        """The assistants that are loaded."""
        return sorted(self.assistants, key=str.casefold)

    async def listing(self, asked: Desk) -> dict[str, Any]:
        """An assistant's goals, and its latest conversations."""
        desk = self._assistant(asked.assistant)
        from goalward_chat import conversations

        found = await conversations(self._platform, desk, limit=_CONVERSATIONS_LISTED)
        return {
            "description": desk.description,
            "goals": list(desk.goals.items()),
            "conversations": [{"id": c.id, "turns": c.turns, "at": c.updated_at} for c in found],
        }

    async def history(self, asked: Talk) -> dict[str, Any]:
        """The latest turns, and whether the conversation `is_own`."""
        if is_own := asked.id.startswith(_OWN):
            await self._conversation(asked).news()
        caller = None if is_own else await self._caller_of(asked)
        turns = await self._conversation(asked, caller).history(_TURNS_SHOWN)
        return {"turns": list(map(_shown, turns)), "is_own": is_own}

    async def send(self, asked: Send) -> None:
        """Return once the message has its reply."""
        if not asked.id.startswith(_OWN):
            raise GoalwardError(f"{asked.id} wasn't begun in the page. Start a new conversation.")
        conversation, message = self._conversation(asked), asked.message
        await conversation.send(
            message if isinstance(message, str) else _command(message), key=asked.key
        )

    async def _caller_of(self, asked: Talk) -> Any:
        desk = self._assistant(asked.assistant)
        if (desk.name, asked.id) not in self._callers:
            from goalward_chat import conversations

            found = await conversations(self._platform, desk)
            self._callers |= {(desk.name, each.id): each.caller for each in found}
        if (desk.name, asked.id) not in self._callers:
            raise NotFound(f"{desk.name} has no conversation {asked.id}.")
        return self._callers[desk.name, asked.id]

    def _assistant(self, name: str) -> "Assistant":
        if name not in self.assistants:
            raise NotFound(
                f"No assistant named {name} is loaded. Install the chat extra, and start the page "
                "with the assistant's file: goalward ui TARGET"
            )
        return self.assistants[name]

    def _conversation(self, asked: Talk, caller: Any = None) -> "Conversation":
        desk = self._assistant(asked.assistant)
        from goalward_chat import Conversation

        return Conversation(self._platform, desk, asked.id, caller=caller)


def _command(button: Button) -> Any:
    """A yes or a no names its question, so it can't fall on one that has been asked since."""
    from goalward_chat import Approve, Decline, Drop, Pursue

    match button.command:
        case "approve":
            return Approve(question=button.subject)
        case "decline":
            return Decline(question=button.subject)
        case "pursue":
            return Pursue(goal=button.subject)
    return Drop()


def _shown(turn: "Turn") -> dict[str, Any]:
    reply = turn.reply
    still_open = {question.id for run in reply.runs for question in run.questions}
    return {
        "message": turn.message,
        "commands": in_order(turn.commands),
        "at": turn.at,
        "text": reply.text,
        "needs": reply.needs,
        "choices": reply.choices,
        "ignored": reply.ignored,
        "question": next((q.id for q in reply.questions if q.id in still_open), None),
        "run": reply.runs[-1].id if reply.runs else None,
    }
