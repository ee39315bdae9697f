"""The ids under which a conversation's runs are stored."""

from hashlib import sha256
from urllib.parse import unquote

from goalward import GoalwardError

_LONGEST_ID = 100
_LONGEST_PREFIX = 160


class Places:
    """Turns are numbered. Only one run can have an id, so only one message gets each number."""

    def __init__(self, assistant: str, conversation: str) -> None:
        is_text = isinstance(conversation, str) and conversation.isprintable()
        self._prefix = f"{prefix_of(assistant)}{_escaped(conversation)}/" if is_text else ""
        if not (is_text and 0 < len(conversation) <= _LONGEST_ID) or (
            len(self._prefix) > _LONGEST_PREFIX
        ):
            raise GoalwardError(
                f"{conversation!r:.60} can't be a conversation's id. Use 1 to {_LONGEST_ID} "
                "printable characters, and few of / ~ and %."
            )
        self.turns = f"{self._prefix}turn/"

    def turn(self, number: int) -> str:
        """The id of a turn's run."""
        return f"{self.turns}{number:06}"

    def key(self, key: str) -> str:
        """The id of the run that says which turn took a key."""
        return f"{self._prefix}key/{sha256(key.encode()).hexdigest()[:32]}"

    def request(self, number: int, token: str, place: int) -> str:
        """A request's id. The token keeps it from any that outlived a pruned conversation."""
        return f"{self._prefix}request/{number}.{place}-{token[:8]}"


def prefix_of(assistant: str) -> str:
    """What the ids of all an assistant's runs start with."""
    return f"chat/{_escaped(assistant)}/"


def read_turn(id: str) -> tuple[str, int] | None:
    """The conversation and the number in the id of a turn's run."""
    match id.split("/"):
        case ["chat", _, conversation, "turn", number] if number.isdecimal():
            return unquote(conversation), int(number)
    return None


def _escaped(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F").replace("~", "%7E")
