"""A conversation: a numbered series of runs in the platform's store."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

from pydantic_core import to_jsonable_python

from goalward import Conflict, GoalwardError, NotFound, Platform, Status
from goalward_chat._assistant import Assistant
from goalward_chat._finding import StoredTurns
from goalward_chat._following import Follower
from goalward_chat._given import held_from
from goalward_chat._memory import Meaning, Memory, Message, Packed, Request
from goalward_chat._messages import Sendable, checked_key, checked_message
from goalward_chat._places import Places
from goalward_chat._replies import Reply, Turn, Update
from goalward_chat._turn.keeping import keep_made
from goalward_chat._turn.reading import read_plainly, read_words
from goalward_chat._turn.requests import news_text
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState
from goalward_chat._turns import Replies, StoredTurn, ended_at

# For so long, an object's own last turn is taken for the newest, which saves a turn three reads.
# Any longer, and the turn after it might have been pruned, so that its number seemed free.
_SECONDS_GUESSED = 2


class Conversation:
    """One person's talk with an assistant. It belongs to the `caller` of its first message.

    The object holds nothing that the store lacks, so make one wherever it is needed. `given` are
    values for every request. With `scopes`, only the goals that need no others are offered.
    """

    def __init__(
        self,
        platform: Platform,
        assistant: Assistant,
        id: str | None = None,
        *,
        given: Sequence[object] = (),
        caller: Any = None,
        scopes: Iterable[str] | None = None,
    ) -> None:
        if not isinstance(assistant, Assistant):
            raise GoalwardError(
                f'A conversation needs an Assistant("name", [agents]), not {assistant!r:.60}.'
            )
        if not isinstance(given, list | tuple):
            raise GoalwardError(f"given is a list of values: given=[{given!r:.60}].")
        self._platform, self._assistant, self._setup = platform, assistant, assistant._setup
        self._id = secrets.token_hex(8) if id is None else id
        self._places = Places(assistant.name, self._id)
        self._given = held_from(self._setup.offers, given)
        try:
            self._caller = to_jsonable_python(caller)
        except ValueError:
            raise GoalwardError(
                f"The caller is kept as JSON, which {caller!r:.60} is not."
            ) from None
        self._scopes = None if scopes is None else sorted(scopes)
        self._turns = StoredTurns(platform, self._places, self._id, self._caller)
        self._last: StoredTurn | None = None
        self._last_until = 0.0

    @property
    def id(self) -> str:
        """Its id, which is unique among those of its assistant."""
        return self._id

    async def send(
        self,
        message: Sendable,
        *,
        key: str | None = None,
        on_update: Callable[[Update], object] | None = None,
    ) -> Reply:
        """Take text, a command or a list of commands, after any message that came first.

        A `key` that has been used gives its earlier reply. `on_update` hears of the work meanwhile.
        """
        return await self._send(message, key, on_update)

    async def news(self) -> Reply | None:
        """What has come of the waiting requests since the last reply, if anything has.

        It counts as a reply, so call it only to show it to the person.
        """
        last = await self._turns.finished(await self._turns.latest())
        if last is None or not any(
            standing.is_over or (not last.memory.open and (standing.forms or standing.approvals))
            for _, standing in await self._waiting(last.memory)
        ):
            return None
        return await self._take(Meaning(commands=[], source="news"), None, None)

    async def reply_to(self, key: str) -> Reply | None:
        """The reply to the message that had a key, or `None` if none has had it."""
        try:
            used = self._turns.own(await self._platform.get(self._places.key(checked_key(key))))
        except NotFound:
            return None
        [record] = used.events[0].data["inputs"]
        try:
            turn = await self._turns.finished(await self._turns.get(record["data"]["number"]))
        except NotFound:
            return Reply(self._setup.wording.repeated)
        assert turn
        return await Replies(self._platform).whole(turn.said(self._setup.wording))

    async def history(self, limit: int | None = None) -> list[Turn]:
        """The turns, or the last `limit` of them, oldest first, with any outcomes since."""
        if limit is not None and (type(limit) is not int or limit < 0):
            raise GoalwardError(f"limit is a whole number from 0 up, not {limit!r:.60}.")
        stored, replies, turns = await self._turns.latest(), Replies(self._platform), list[Turn]()
        if stored and stored.run.status is Status.RUNNING and await self._turns.is_cut_off(stored):
            stored = await self._turns.finished(stored)
        if stored and stored.run.status is not Status.RUNNING:
            turns += await self._outcomes(stored)
        while stored and (limit is None or len(turns) < limit):
            if stored.is_complete or (stored.run.status is not Status.RUNNING and stored.has_acted):
                turns += reversed(await replies.turns(stored, self._setup.wording))
            stored = await self._turns.find(stored.number - 1)
        return turns[:limit][::-1]

    async def _send(
        self,
        message: Sendable,
        key: str | None,
        tell: Callable[[Update], object] | None,
        *,
        is_blind: bool = False,
    ) -> Reply:
        """A message that `is_blind` was written before the last reply, and so answers nothing."""
        content = checked_message(message, self._setup.max_chars)
        return await self._take(content, None if key is None else checked_key(key), tell, is_blind)

    async def _take(
        self,
        content: str | Meaning,
        key: str | None,
        tell: Callable[[Update], object] | None,
        is_blind: bool = False,
    ) -> Reply:
        token = secrets.token_hex(8)
        self._setup.at_hand[token] = {}
        try:
            return await self._in_turn(content, key, tell, token, is_blind)
        finally:
            del self._setup.at_hand[token]

    async def _in_turn(
        self,
        content: str | Meaning,
        key: str | None,
        tell: Callable[[Update], object] | None,
        token: str,
        is_blind: bool,
    ) -> Reply:
        """Try for the next number until no other message has it first."""
        is_guess = monotonic() < self._last_until
        last = self._last if is_guess else await self._turns.latest()
        # A yes is for what its sender can have seen, not for what an earlier message then shows.
        sees = last.memory.sight if last else None
        text, is_refused = content if isinstance(content, str) else None, False
        while True:
            last = await self._turns.finished(last)
            if key and (earlier := await self.reply_to(key)):
                return earlier
            memory, number = (last.memory, last.number + 1) if last else (Memory(), 1)
            message = Message(
                conversation=self._id,
                number=number,
                token=token,
                text=text,
                key=key,
                sees=None if is_blind else sees,
                scopes=self._scopes,
                given=self._given,
                is_followed=tell is not None,
            )
            meaning = (
                read_words(self._setup, content, memory) if isinstance(content, str) else content
            )
            if is_refused and text and not meaning:
                meaning = read_plainly(self._setup, text, memory, has_model=True)
            inputs, id = (
                filter(None, (message, Packed.of(memory), meaning)),
                self._places.turn(number),
            )
            try:
                await self._platform.start(self._assistant, *inputs, id=id, caller=self._caller)
            except Conflict:
                last = await self._turns.taken(number)
                if is_guess and last.run.status is not Status.RUNNING:
                    last = await self._turns.latest()
                    sees = last.memory.sight if last else None
                is_guess = False
                continue
            if tell:
                await Follower(self._setup, self._platform, tell).follow(id)
            last, is_guess = StoredTurn(number, await self._platform.wait(id)), False
            if last.is_complete:
                self._last, self._last_until = last, monotonic() + _SECONDS_GUESSED
                replies = Replies(self._platform, self._setup.at_hand[token])
                return await replies.whole(last.said(self._setup.wording))
            await self._turns.finished(last)
            if meaning or last.has_acted:
                raise GoalwardError(f"The turn {id} was not finished. {last.run.explain()}")
            is_refused = True  # Middleware or the budget has stopped the model's call.

    async def _waiting(self, memory: Memory) -> list[tuple[Request, Standing]]:
        offers, replies = self._setup.offers, Replies(self._platform)
        return [
            (request, Standing(run, offers.performers[request.agent], offers.asks))
            for request in memory.waiting
            if request.agent in offers.performers
            for run in await replies.runs([request.id])
        ]

    async def _outcomes(self, last: StoredTurn) -> list[Turn]:
        """The outcomes that no turn has told yet, as the next one will. Nothing is written."""
        memory = last.memory.model_copy(deep=True)
        turn, texts, runs = TurnState(self._setup, last.message, memory, is_plain=False), [], []
        for request, standing in sorted(await self._waiting(memory), key=lambda each: each[1].at):
            keep_made(turn, request, standing)
            if standing.is_over and not request.serves:
                texts.append(news_text(turn, request, standing))
                runs.append(standing.run)
        at = ended_at(runs)
        return [Turn(None, Reply("\n\n".join(texts), runs=runs), at)] if at else []
