"""The calls that one attempt makes, or that a planner and its conditions make."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from json import dumps
from typing import Any

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import GoalwardError
from goalward._engine.ledger import Ledger
from goalward._engine.secrecy import screened_call
from goalward._engine.transcripts import JournalTranscript
from goalward._kernel.budget import refuses_model
from goalward._kernel.events import Data, Kind
from goalward._kernel.state import BUDGET, PLANNER, RunState
from goalward._tools.services import Services

# Long enough for the other branches of a `gather` to reach their own next call.
_GRACE_SECONDS = 0.01


class Scope:
    """A call that has to wait just blocks. Once nothing else is under way, the job is cut off.

    So a wait is no exception that user code could catch, and calls that are made together wait
    together.
    """

    open_streams: frozenset[Callable[[], Awaitable[None]]] = frozenset()

    def __init__(self, ledger: Ledger, run_id: str, id: str) -> None:
        self.ledger, self.run_id, self.id = ledger, run_id, id
        self.agent = ledger.cast.get(run_id) or ledger.cast.of(ledger.tree.runs[run_id])
        self.is_live = True
        self.task: asyncio.Task[Any] | None = None
        self._busy = 0
        self.occurrences: dict[str, int] = {}
        self._blocked: dict[asyncio.Future[None], tuple[str, str | None]] = {}

    @property
    def run(self) -> RunState:
        """The run's state now."""
        return self.ledger.tree.runs[self.run_id]

    @property
    def services(self) -> Services:
        """What makes services for the run's own caller."""
        caller = partial(copy_json, self.ledger.tree.caller)
        return Services(self.ledger.host.providers, caller, lambda service: None)

    def key(self, kind: str, *arguments: Any) -> str:
        """Identify a call by its JSON arguments, and by how often they have come up."""
        digest = f"{kind}:{sha256(dumps(arguments, sort_keys=True).encode()).hexdigest()[:24]}"
        self.occurrences[digest] = count = self.occurrences.get(digest, 0) + 1
        return f"{digest}:{count}"

    def recorded(self, key: str) -> Data | None:
        """What the journal has for a call."""
        self.ensure_live()
        return self.run.calls.get(self.id, {}).get(key)

    def note(self, kind: Kind, data: Data) -> None:
        """Add an event, unless the job has been cut off."""
        if self.is_live:
            data, refusal = screened_call(self.ledger.host, kind, data)
            self.ledger.record(self.run_id, kind, {"scope": self.id, **data})
            if refusal:
                raise refusal

    async def record(self, kind: Kind, key: str, data: Data) -> None:
        """Write down a call, and return once that is safely stored."""
        self.ensure_live()
        self.note(kind, {"call": key, **data})
        with self.working():
            await self.ledger.stored()

    def transcript(self, key: str) -> JournalTranscript:
        """A transcript for one request of a model call."""
        return JournalTranscript(self, key)

    async def leave_streams(self) -> None:
        """Python closes a loop's iterator only later, when its cost could not be recorded."""
        await asyncio.gather(*(leave() for leave in self.open_streams))

    def ensure_live(self) -> None:
        """Stop code that has outlived its job, such as by catching its cancellation."""
        if not self.is_live:
            raise asyncio.CancelledError

    def redact(self, text: str) -> str:
        """The text, without the secrets of the settings."""
        return self.ledger.host.redact(text)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the job from being suspended while a call is under way."""
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self._consider_suspending(_GRACE_SECONDS)

    def resting(self, is_resting: bool) -> None:
        """Stop or resume counting a call that is `working`, while it waits for a person."""
        self._busy += -1 if is_resting else 1
        self._consider_suspending(_GRACE_SECONDS)

    async def block(self, cause: str, refusal: str | None = None, *, alone: bool = False) -> None:
        """Wait for news of a question or a paused child, or for a larger budget."""
        news = self.ledger.news_of(cause)
        self._blocked[news] = cause, refusal
        self._consider_suspending(0 if alone else _GRACE_SECONDS)
        try:
            await news
        finally:
            del self._blocked[news]

    async def admit_model_call(self) -> None:
        """Return if the budget allows a model call."""
        with self.working():
            await self.ledger.current()
        self.ensure_live()
        if refusal := refuses_model(self.ledger.tree, datetime.now(UTC)):
            await self.block(BUDGET, refusal)

    async def approve(self, key: str, message: str, values: Data) -> bool:
        """Whether a person approves a tool call."""
        question = {"kind": "confirm", "message": message, "values": values}
        return (await self.ask(f"approve:{key}", question, alone=False))["accepted"] is True

    async def ask(self, key: str, question: Data | None, *, alone: bool = True) -> Data:
        """Ask a question, unless it has been asked, and give its answer once there is one."""
        if self.id == PLANNER:
            raise GoalwardError("Only an action can ask a person, not a condition or a planner.")
        while (known := self.recorded(key)) is None:
            data = {"schema": {"type": "boolean"}, "question": self.ledger.tree.next_question_id}
            await self.record("question_asked", key, data | (question or {}))
        while (answer := self.ledger.tree.questions[known["question"]].answer) is None:
            await self.block(known["question"], alone=alone)
        # Nothing is done on the strength of an answer that a crash could yet lose.
        with self.working():
            await self.ledger.stored()
        return answer

    def _consider_suspending(self, delay: float) -> None:
        if self._blocked and not self._busy:
            asyncio.get_running_loop().call_later(delay, self._suspend_if_idle)

    def _suspend_if_idle(self) -> None:
        pending = [wait for news, wait in self._blocked.items() if not news.done()]
        if self.is_live and not self._busy and pending and len(pending) == len(self._blocked):
            refusal = next((refusal for _, refusal in pending if refusal), None)
            causes = list(dict.fromkeys(cause for cause, _ in pending))
            self.ledger.suspend(self.run_id, {"scope": self.id, "on": causes, "refusal": refusal})
