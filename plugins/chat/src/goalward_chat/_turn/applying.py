"""Applies commands to the memory. It reads no run, so a turn that starts again does the same."""

from typing import Any

from pydantic import TypeAdapter

from goalward import UserInput
from goalward_chat._commands import Approve, Clarify, Command, Decline, Drop, Pursue, Say, Supply
from goalward_chat._memory import Draft, Meaning, Request
from goalward_chat._offers import Offer, is_allowed
from goalward_chat._turn.state import TurnState

MOST_OPEN = 8
MOST_WAITING = 32

_COMMANDS: TypeAdapter[list[Command]] = TypeAdapter(list[Command])
_LONGEST_SMALL_TALK = 1000


def apply_commands(turn: TurnState, meaning: Meaning) -> None:
    """Change the requests as a message says, and note what is then to be done to their runs."""
    _Applier(turn, meaning).apply()


class _Applier:
    def __init__(self, turn: TurnState, meaning: Meaning) -> None:
        self._turn, self._memory, self._source = turn, turn.memory, meaning.source
        self._offers, self._wording = turn.setup.offers, turn.setup.wording
        self._commands = _COMMANDS.validate_python(meaning.commands)
        self._asker = self._memory.open[0] if self._memory.shown and self._memory.open else None
        self._raised: list[Request] = []
        """The requests that this message is about, in the order that it names them."""
        self._changed: set[str] = set()
        self._is_new_subject = any(isinstance(each, Pursue | Clarify) for each in self._commands)

    def apply(self) -> None:
        for command in self._commands:
            match command:
                case Pursue():
                    self._pursue(command)
                case Supply():
                    self._supply(self._read("Supply", command.values))
                case Approve() | Decline():
                    self._answer(command)
                case Drop():
                    self._drop("Drop")
                case Clarify():
                    self._clarify(command)
                case Say():
                    self._say(command)
        answers = self._turn.answers
        for id in self._changed & answers.keys():
            if answers.pop(id)[1]:
                self._turn.ignore("Approve", "the same message changes the values")
            else:  # "No, make it W13" is a correction, which closes the question by itself.
                self._turn.ignore("Decline", "the same message corrects the values")

    def _pursue(self, command: Pursue) -> None:
        turn, memory = self._turn, self._memory
        offer = self._offers.find(command.goal)
        if offer is None or not is_allowed(offer, turn.message.scopes):
            turn.ignore("Pursue", f"there is no goal {command.goal!r:.80}")
            return
        if self._offers.is_settled(offer, turn.held):
            turn.ignore("Pursue", f"{offer.name} would replace a kept value")
            self._tell(self._wording.settled)
            return
        values = self._read("Pursue", command.values)
        request = next((r for r in memory.open if self._is_same(r, offer, values)), None)
        if request is None:
            if len(memory.open) >= MOST_OPEN or len(memory.open + memory.waiting) >= MOST_WAITING:
                turn.ignore("Pursue", "too many requests are open")
                self._tell(self._wording.too_many)
                return
            request = turn.new_request(offer.agent, offer.goal, offer.title)
            useful = turn.useful(request)
            request.drafts = {name: d for name, d in memory.early.items() if name in useful}
            memory.early, memory.stuck = {}, None
            ask = self._offers.asks.get(UserInput.__name__)
            if ask and ask.form is UserInput and ask.name in useful and self._source == "model":
                values.setdefault(ask.name, {"content": turn.message.text})
        self._raise(request)
        self._supply(values)

    def _is_same(self, request: Request, offer: Offer, values: dict[str, dict[str, Any]]) -> bool:
        """A goal that is asked for again is the same request, unless a value says otherwise."""
        if (request.agent, request.goal) != (offer.agent, offer.goal) or request.serves:
            return False
        if self._turn.answers.get(request.id):
            return False
        drafts = (
            (request.drafts[n].fields, new) for n, new in values.items() if n in request.drafts
        )
        return all(old.get(name, part) == part for old, new in drafts for name, part in new.items())

    def _raise(self, request: Request) -> None:
        """Put a request first, but after those that the message has named before it."""
        memory, self._turn.has_effect = self._memory, True
        if all(request is not other for other in self._raised):
            self._raised += [r for r in memory.open if r.serves == request.id]
            self._raised.append(request)
        raised = self._turn.named = {each.id for each in self._raised}
        memory.open = [*self._raised, *(r for r in memory.open if r.id not in raised)]

    def _read(self, command: str, values: dict[str, Any]) -> dict[str, dict[str, Any]]:
        read = {}
        for name, given in values.items():
            if (ask := self._offers.asks.get(name)) is None:
                self._turn.ignore(command, f"{name!r:.80} is not among the asks")
            elif given is not None:
                fields, unknown = ask.read(given, keeps_none=self._source != "model")
                if unknown:
                    self._turn.ignore(command, f"{name} has no place for {', '.join(unknown)}")
                if fields or (given == {} and self._source == "sender"):
                    read[name] = fields
        return read

    def _supply(self, values: dict[str, dict[str, Any]]) -> None:
        turn, memory = self._turn, self._memory
        for name, fields in values.items():
            if request := self._taker(name):
                drafts = request.drafts
                self._raise(request)
            elif waiting := self._waiting_with(name):
                turn.ignore("Supply", f"{name} belongs to a request that is waiting")
                self._tell(self._wording.under_way.format(goal=waiting.title))
                continue
            elif self._is_ever_useful(name):
                drafts = memory.early
            else:
                turn.ignore("Supply", f"{name} serves no goal, or only what is already kept")
                continue
            ask, turn.has_effect = self._offers.asks[name], True
            draft: Draft = drafts.setdefault(name, ask.blank())
            before = draft.model_copy()
            for problem in ask.amend(draft, fields, asks_all=self._source == "words"):
                self._tell(self._wording.wrong.format(field=problem.label, problem=problem.reason))
            if request and draft != before:
                self._changed.add(request.id)

    def _taker(self, name: str) -> Request | None:
        """The request for a value: the last one named, or else the first that can use it."""
        turn, memory = self._turn, self._memory
        for request in (*reversed(self._raised), *memory.open):
            if name in turn.useful(request):
                helpers = (r for r in memory.open if r.serves == request.id)
                return next((r for r in helpers if name in turn.useful(r)), request)
        stuck = memory.stuck
        if stuck and not self._is_new_subject and name in turn.useful(stuck):
            memory.stuck, stuck.sought = None, []
            return stuck
        return None

    def _waiting_with(self, name: str) -> Request | None:
        """The waiting request that a value seems to correct. It must not pass to the next one."""
        waiting = [] if self._is_new_subject else reversed(self._memory.waiting)
        return next((r for r in waiting if name in r.drafts and name in self._turn.useful(r)), None)

    def _is_ever_useful(self, name: str) -> bool:
        held = self._turn.held
        offers = self._offers.open_to(self._turn.message.scopes, held)
        return any(name in self._offers.useful(offer.agent, offer.goal, held) for offer in offers)

    def _answer(self, command: Approve | Decline) -> None:
        turn, shown, request = self._turn, self._memory.shown, self._asker
        is_yes, name = isinstance(command, Approve), type(command).__name__
        meant, sees = command.question if self._source != "model" else None, turn.message.sees
        offer = request and self._offers.find(f"{request.agent}.{request.goal}")
        if is_yes and self._source == "model":
            turn.ignore(name, "a model can't approve")
        elif not (is_yes or shown or meant or sees):
            self._drop(name)
        elif not (shown and request) or request.id in turn.answers:
            turn.ignore(name, "no question is open")
        elif meant not in (None, shown) or sees != self._memory.sight:
            turn.ignore(name, "it was not sent in answer to the question that is open")
        elif is_yes and offer and not is_allowed(offer, turn.message.scopes):
            turn.ignore(name, "the caller lacks the goal's scopes")
        else:
            turn.answers[request.id], turn.has_effect = (shown, is_yes), True

    def _drop(self, command: str) -> None:
        turn, memory = self._turn, self._memory
        if not memory.open:
            turn.ignore(command, "no request is open")
            return
        ids = {memory.open[0].id, memory.open[0].serves}
        turn.dropped += (request for request in memory.open if request.id in ids)
        memory.open = [request for request in memory.open if request.id not in ids]
        self._raised = [request for request in self._raised if request.id not in ids]
        turn.has_effect = True

    def _clarify(self, command: Clarify) -> None:
        turn = self._turn
        allowed, turn.choice = self._offers.open_to(turn.message.scopes, turn.held), []
        for name in command.goals:
            if (offer := self._offers.find(name)) is None or offer not in allowed:
                turn.ignore("Clarify", f"there is no goal {name!r:.80}")
            elif offer.name not in turn.choice:
                turn.choice.append(offer.name)

    def _say(self, command: Say) -> None:
        if self._source == "model" and not self._turn.setup.small_talk:
            self._turn.ignore("Say", "small talk is turned off")
        else:
            self._turn.small_talk = command.text.strip()[:_LONGEST_SMALL_TALK]

    def _tell(self, line: str) -> None:
        self._turn.has_effect = True
        if line not in self._turn.lines:
            self._turn.lines.append(line)
