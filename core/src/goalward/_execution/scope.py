"""One job's place in a tree, through which it makes every call and records every event."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import cached_property, partial
from hashlib import sha256
from json import dumps
from typing import Any, cast

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import Expired, GoalwardError
from goalward._declarations.instances import state_of
from goalward._declarations.values import Record
from goalward._execution.secrecy import screened_call
from goalward._execution.transcripts import JournalTranscript
from goalward._execution.tree import OpenTree
from goalward._execution.waiting import Waiting
from goalward._execution.wrappers import Site
from goalward._journal import payloads
from goalward._journal.wording import moment
from goalward._kernel.attempts import BUDGET, Calls
from goalward._kernel.budget import refuses_model
from goalward._registry.secrets import Secrets
from goalward._tools.recorder import Call, Called
from goalward._tools.services import Services


class Scope:
    """The calls of an attempt, an undo or, with the id `PLANNER`, a planner and its conditions."""

    open_streams: frozenset[Callable[[], Awaitable[None]]] = frozenset()
    salt: tuple[Any, ...] = ()
    """What sets apart the calls of a condition that is evaluated afresh."""
    blocked: Exception | None = None
    """What middleware has blocked, here or in a child. The job then makes no further call."""

    def __init__(self, tree: OpenTree, run_id: str, id: str) -> None:
        self.tree, self.run, self.id = tree, tree.state.runs[run_id], id
        self.agent = tree.agents.get(run_id) or tree.agents.at_work(self.run, tree.state.top)
        self.secrets = self.agent.secrets
        self.turn = self.run.turn
        """The run's turn when its planner was last asked."""
        self.is_live = True
        self.occurrences: dict[str, int] = {}
        self.callers: dict[str, asyncio.Task[Any] | None] = {}
        self.bound: dict[str, Record] = {}

    @property
    def calls(self) -> Calls:
        """What the journal has of this scope's calls."""
        return self.run.calls_of(self.id)

    @property
    def site(self) -> Site:
        """This job, as a wrapper sees it."""
        return Site(self.tree.journal.events, self.run.id, self.id)

    @property
    def services(self) -> Services:
        """What makes services for the run's own caller."""
        caller = partial(copy_json, self.tree.state.caller)
        return Services(self.tree.host.providers, caller, self._learn_secrets)

    @cached_property
    def waiting(self) -> Waiting:
        """Its calls that are at work or blocked."""
        return Waiting(self.id, self._suspend)

    def key(self, kind: str, *arguments: Any) -> str:
        """Identify a call by its JSON arguments, and by how often they have come up."""
        text = dumps(arguments + self.salt, sort_keys=True)
        digest = f"{kind}:{sha256(text.encode()).hexdigest()[:24]}"
        self.occurrences[digest] = count = self.occurrences.get(digest, 0) + 1
        return f"{digest}:{count}"

    async def call(self, call: Call[Called]) -> Called:
        """Look a call up in the journal. If it isn't there, wrap, perform and record it."""
        self.ensure_live()
        if known := self.calls.results.get(call.key):
            return cast(Called, known)
        if self.blocked:
            raise self.blocked
        proceed = call.perform
        for wrapper in reversed(self.tree.host.wrappers):
            proceed = partial(wrapper.call, self.site, call, proceed)
        data = await proceed()
        await self.record(cast(payloads.Payload, (call.kind, data)))
        return data

    async def enter(self, key: str, count: int, **label: str) -> None:
        """Record that guarded code begins: the step's own, or that of a `tool` or of a `name`."""
        data: Any = {"scope": self.id, "call": key, **label, "count": count}
        kind: Any = "call_entered" if label else "step_entered"

        async def perform() -> payloads.CallEntered:
            return cast(payloads.CallEntered, data)

        await self.call(Call(kind, key, data, perform))

    async def record(self, payload: payloads.Payload) -> None:
        """Add an event, and return once it is safely stored."""
        self.ensure_live()
        self.note(payload)
        await self.stored()

    def note(self, payload: payloads.Payload, run_id: str | None = None) -> None:
        """Add an event, unless the job has been cut off."""
        if self.is_live:
            payload, refusal = screened_call(self.secrets, payload)
            self.tree.record(run_id or self.run.id, payload)
            if refusal:
                raise refusal

    async def stored(self) -> None:
        """Return once every event so far would survive a crash."""
        with self.working():
            await self.tree.stored()

    def transcript(self, key: str) -> JournalTranscript:
        """A transcript for one request of a model call."""
        return JournalTranscript(self.note, self.id, key, self.secrets, key in self.calls.streamed)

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

    def working(self) -> AbstractContextManager[None]:
        """Keep the job from being suspended while a call is under way."""
        return self.waiting.working()

    async def block(self, cause: str, refusal: str | None = None, *, alone: bool = False) -> None:
        """Wait for news of a question or a paused child, or for a larger budget."""
        await self.waiting.block(self.tree.news_of(cause), cause, refusal, alone=alone)

    async def admit_model_call(self) -> None:
        """Return if the budget allows a model call."""
        with self.working():
            await self.tree.current()
        self.ensure_live()
        if refusal := refuses_model(self.tree.state, self.tree.host.now()):
            await self.block(BUDGET, refusal)

    async def ask(
        self, key: str, question: Callable[[], payloads.Ask], *, alone: bool = True
    ) -> payloads.QuestionAnswered:
        """Ask a question, unless it has been asked, and give its answer once there is one."""
        self.require_an_action("ask a person")
        if key not in self.calls.questions:
            data: payloads.QuestionAsked = {
                "scope": self.id,
                "call": key,
                "question": "",
                **question(),
            }
            await self.record(("question_asked", data))
        return await self.answer_to(key, alone=alone)

    async def answer_to(self, key: str, *, alone: bool = True) -> payloads.QuestionAnswered:
        """The answer to a question or a wait that has been recorded, once there is one."""
        self.ensure_live()
        asked = self.tree.state.questions[self.calls.questions[key]]
        while asked.answer is None:
            await self.block(asked.id, alone=alone)
        await self.stored()  # Nothing is done on the strength of an answer that a crash could lose.
        if asked.has_expired:
            what = (
                asked.data["message"] if asked.wait else f'an answer to "{asked.data["message"]}"'
            )
            raise Expired(f"{what} had not come by {moment(asked.data['until'])}")
        return asked.answer

    def require_an_action(self, deed: str) -> None:
        """Raise if this is the scope of a planner, a condition or an undo."""
        self.ensure_live()
        if self.id not in self.run.attempts:
            raise GoalwardError(
                f"Only an action can {deed}, not a condition, an undo or a planner."
            )

    def _learn_secrets(self, service: object) -> None:
        """They are the caller's own, so they are forgotten with the job."""
        if state_of(service).get("_host") is self.tree.host:
            return  # The platform's own secrets are known, and it is slow to search.
        if self.secrets is self.agent.secrets:
            self.secrets = Secrets(self.secrets)
        self.secrets.watch(service)

    def _suspend(self, data: payloads.Suspended) -> None:
        if self.is_live:
            self.tree.suspend(self.run.id, data)
