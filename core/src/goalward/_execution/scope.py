"""The calls that one attempt makes, or that a planner and its conditions make."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from json import dumps
from typing import Any

from pydantic_core import to_json

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import Declined, GoalwardError
from goalward._execution.secrecy import screened_call
from goalward._execution.transcripts import JournalTranscript
from goalward._execution.tree import OpenTree
from goalward._journal.events import Data, Kind
from goalward._kernel.budget import refuses_model
from goalward._kernel.fold_calls import entry_mark
from goalward._kernel.state import BUDGET, PLANNER, RunState
from goalward._registry.secrets import Secrets
from goalward._tools.services import Services

# Long enough for the other branches of a `gather` to reach their own next call.
_GRACE_SECONDS = 0.01


class Scope:
    """A call that has to wait just blocks. Once nothing else is under way, the job is cut off.

    So a wait is no exception that user code could catch, and calls that are made together wait
    together.
    """

    open_streams: frozenset[Callable[[], Awaitable[None]]] = frozenset()
    pausable: frozenset[str] = frozenset()
    """The marks of the guarded code that is under way, and that a pause leaves in no doubt."""
    salt: tuple[Any, ...] = ()
    """What sets apart the calls of a condition that is evaluated afresh."""

    def __init__(self, ledger: OpenTree, run_id: str, id: str) -> None:
        self.ledger, self.run_id, self.id = ledger, run_id, id
        if run_id not in ledger.cast:  # A child is looked for among its root's own subagents.
            ledger.cast.of(ledger.tree.runs[ledger.tree.root])
        self.agent = ledger.cast.at_work(ledger.tree.runs[run_id])
        self.secrets = self.agent.secrets
        self.is_live = True
        self.task: asyncio.Task[Any] | None = None
        self._busy = 0
        self.occurrences: dict[str, int] = {}
        self.callers: dict[str, asyncio.Task[Any] | None] = {}
        self._blocked: dict[asyncio.Future[None], tuple[str, str | None]] = {}

    @property
    def run(self) -> RunState:
        """The run's state now."""
        return self.ledger.tree.runs[self.run_id]

    @property
    def services(self) -> Services:
        """What makes services for the run's own caller."""
        caller = partial(copy_json, self.ledger.tree.caller)
        return Services(self.ledger.host.providers, caller, self._learn_secrets)

    def key(self, kind: str, *arguments: Any) -> str:
        """Identify a call by its JSON arguments, and by how often they have come up."""
        text = dumps(arguments + self.salt, sort_keys=True)
        digest = f"{kind}:{sha256(text.encode()).hexdigest()[:24]}"
        self.occurrences[digest] = count = self.occurrences.get(digest, 0) + 1
        return f"{digest}:{count}"

    def recorded(self, key: str) -> Data | None:
        """What the journal has for a call."""
        self.ensure_live()
        return self.run.calls.get(self.id, {}).get(key)

    def note(self, kind: Kind, data: Data) -> None:
        """Add an event, unless the job has been cut off."""
        if self.is_live:
            data, refusal = screened_call(self.secrets, kind, data)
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
        """The text, without any secret."""
        return self.secrets.redact(text)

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

    async def approve(self, key: str, tool: str, arguments: Data) -> bool:
        """Whether a person approves one execution of a gated tool, which then counts as begun."""
        entry = self.recorded(mark := entry_mark(key)) or {}
        count, is_unended = entry.get("count", 0), bool(entry) and "ended" not in entry
        if not (is_unended and "paused" in entry):
            count, message = count + 1, f"Call {tool} with {to_json(arguments).decode()}?"
            question = {"kind": "confirm", "message": message, "values": arguments}
            if is_unended:
                doubt = f"A call of {tool} was cut off, and may or may not have taken effect."
                question |= {"kind": "doubt", "message": f"{doubt} {message}"}
            again = f":{count}" if count > 1 else ""
            if not (await self.ask(f"approve:{key}{again}", question, alone=False))["accepted"]:
                if is_unended:
                    raise Declined.in_doubt(tool)
                return False
        await self.record("call_entered", mark, {"tool": tool, "count": count})
        self.pausable |= {mark}
        return True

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

    def _learn_secrets(self, service: object) -> None:
        """They are the caller's own, so they are forgotten with the job."""
        if self.secrets is self.agent.secrets:
            self.secrets = Secrets(self.secrets)
        self.secrets.note_held_by(service)

    def _consider_suspending(self, delay: float) -> None:
        if self._blocked and not self._busy:
            asyncio.get_running_loop().call_later(delay, self._suspend_if_idle)

    def _suspend_if_idle(self) -> None:
        pending = [wait for news, wait in self._blocked.items() if not news.done()]
        if self.is_live and not self._busy and pending and len(pending) == len(self._blocked):
            refusal = next((refusal for _, refusal in pending if refusal), None)
            causes = list(dict.fromkeys(cause for cause, _ in pending))
            data: Data = {"scope": self.id, "on": causes, "refusal": refusal}
            pauses = {"pauses": sorted(self.pausable)} if self.pausable else {}
            self.ledger.suspend(self.run_id, data | pauses)
