"""An assistant's options, as its turns use them."""

from dataclasses import dataclass, field
from typing import Any

from goalward import Agent, Run
from goalward_chat._memory import Memory
from goalward_chat._offers import Offers
from goalward_chat._wording import Wording


@dataclass(frozen=True)
class Setup:
    """`key_keeper` is the agent whose runs note the keys that messages have used."""

    name: str
    offers: Offers
    key_keeper: Agent
    instructions: str
    yes: frozenset[str]
    no: frozenset[str]
    wording: Wording
    window: int
    max_chars: int
    small_talk: bool
    at_hand: dict[str, dict[str, Run[Any]]] = field(default_factory=dict)
    """For each message that is being sent here, the runs that its turn has read, to save reads."""


def held_keys(memory: Memory) -> frozenset[str]:
    """The keys of the kept and given values."""
    return frozenset(key for held in memory.held.values() for key in held.record["keys"])


def plain(words: str) -> str:
    """Words without case, spacing or closing marks. A question mark stays: "Yes?" is no yes."""
    return " ".join(words.casefold().replace(",", " ").split()).rstrip(".! ")
