"""A turn in progress."""

from dataclasses import dataclass, field
from itertools import count

from goalward_chat._memory import Memory, Message, Request, Said
from goalward_chat._offers import Performer
from goalward_chat._places import Places
from goalward_chat._setup import Setup, held_keys


@dataclass
class TurnState:
    """The memory as it is being changed, what is to be done to runs, and the reply so far."""

    setup: Setup
    message: Message
    memory: Memory
    is_plain: bool
    said: Said = field(default_factory=Said)
    lines: list[str] = field(default_factory=list)
    answers: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """For a request's id, the question that the person has answered, and whether with a yes."""
    dropped: list[Request] = field(default_factory=list)
    choice: list[str] | None = None
    """The goals to offer, if the person is to choose. None of them stands for all."""
    named: set[str] = field(default_factory=set)
    small_talk: str = ""
    has_effect: bool = False
    """Whether any command was taken."""

    def __post_init__(self) -> None:
        self.places = Places(self.setup.name, self.message.conversation)
        self._places_used = count(1)

    @property
    def held(self) -> frozenset[str]:
        """The keys of the kept and given values."""
        return held_keys(self.memory)

    def performer(self, request: Request) -> Performer:
        """The agent that carries out a request."""
        return self.setup.offers.performers[request.agent]

    def useful(self, request: Request) -> list[str]:
        """The asks that can still serve a request."""
        useful = self.setup.offers.useful(request.agent, request.goal, self.held)
        return [name for name in self.setup.offers.asks if name in useful or name in request.forms]

    def is_about(self, request: Request) -> bool:
        """Whether the message names a request, or gives it a value."""
        return request.id in self.named

    def new_request(self, agent: str, goal: str, title: str) -> Request:
        """A request whose id is the same if this turn has to start again."""
        id = self.places.request(self.message.number, self.message.token, next(self._places_used))
        return Request(id=id, agent=agent, goal=goal, title=title)

    def ignore(self, command: str, why: str) -> None:
        """Record what a command may not do."""
        self.said.ignored.append(f"{command}: {why}"[:300])
