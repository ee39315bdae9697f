"""Brings one request's run into line with what the conversation knows.

A turn that was cut off starts again from its top, so everything here may be done twice.
"""

from contextlib import suppress
from typing import Any

from goalward import Conflict, Context, GoalwardError, Platform, QuestionClosed, Run, Status
from goalward_chat._memory import Request
from goalward_chat._turn.keeping import input_for, keep_made, new_to
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState

FOLLOW = "Following "


class Driver:
    """Starts, answers, corrects and cancels the runs of one turn's requests."""

    def __init__(self, turn: TurnState, platform: Platform, ctx: Context) -> None:
        self._turn, self._platform, self._ctx = turn, platform, ctx
        self._by = turn.places.turn(turn.message.number)

    async def look(self, request: Request) -> Standing:
        """A run as it stands. It raises `NotFound` if the store no longer has it."""
        return self._read(request, await self._platform.get(request.id))

    async def cancel(self, request: Request) -> Standing:
        """End a run, unless it has ended."""
        return self._read(request, await self._platform.cancel(request.id))

    async def advance(self, request: Request) -> Standing:
        """Give a run all that it has yet to get, and return once it can go no further."""
        standing = await (self._continued(request) if request.seen else self._started(request))
        if answer := self._turn.answers.pop(request.id, None):
            standing = await self._answered(request, standing, *answer)
        for name in standing.forms:
            # A step that asks for a value that the run has had wants another.
            if name not in request.drafts or request.drafts[name].is_sent:
                request.drafts[name] = self._turn.setup.offers.asks[name].blank()
        return standing

    async def _started(self, request: Request) -> Standing:
        held, values = new_to(self._turn, request), self._unsent(request)
        inputs = [*(input_for(self._turn, each) for each in held.values()), self._inputs(values)]
        agent = self._turn.performer(request).agent
        # After a crash, a value may have been kept since the run was first started.
        with suppress(Conflict):
            await self._platform.start(
                agent, *inputs, goal=request.goal, caller=self._ctx.caller, id=request.id
            )
        request.versions = {slot: each.version for slot, each in held.items()}
        self._note_sent(request, values)
        standing = await self._settled(request, 0)
        # A step's own form, or a subagent's, takes what the person has said already.
        for name in values.keys() & standing.forms.keys():
            request.drafts[name].is_sent = False
        return await self._filled(request, standing)

    async def _continued(self, request: Request) -> Standing:
        standing = await self.look(request)
        if standing.run.status is Status.RUNNING:
            standing = await self._settled(request, standing.seq)
        if standing.is_over and standing.run.status is not Status.STUCK:
            return standing
        held, values = new_to(self._turn, request), self._unsent(request)
        if held or not values.keys() <= standing.forms.keys():
            forms = standing.forms
            own = {
                n: v for n, v in values.items() if n not in forms or standing.is_own_form(forms[n])
            }
            inputs = [*(input_for(self._turn, each) for each in held.values()), self._inputs(own)]
            standing = await self._corrected(request, standing, inputs, own)
            request.versions |= {slot: each.version for slot, each in held.items()}
        return await self._filled(request, standing)

    async def _corrected(
        self, request: Request, standing: Standing, inputs: list[Any], values: dict[str, Any]
    ) -> Standing:
        try:
            await self._platform.correct(request.id, *inputs, wait=False)
        except GoalwardError:
            now = await self.look(request)
            if now.seq == standing.seq and not standing.is_committed:
                raise
            # The run has acted on the old values, or someone else has moved it on meanwhile.
            for draft in (request.drafts[name] for name in values):
                draft.fields, draft.is_sent = draft.sent or {}, True
            self._turn.answers.pop(request.id, None)
            self._turn.lines += [self._turn.setup.wording.too_late] * bool(values)
        else:
            self._note_sent(request, values)
        return await self._settled(request, standing.seq)

    async def _filled(self, request: Request, standing: Standing) -> Standing:
        """Answer each open form for which there is a value, once."""
        answers = (e.data for e in standing.since(request.seen, "question_answered"))
        before = {
            data["value"]["type"] for data in answers if data["by"] == self._by and "value" in data
        }
        self._note_sent(request, {n: v for n, v in self._unsent(request).items() if n in before})
        while ready := self._ready(request, standing):
            name, value = ready[0]
            with suppress(QuestionClosed):
                await self._platform.answer(standing.forms[name].id, value, by=self._by, wait=False)
            self._note_sent(request, {name: value})
            standing = await self._settled(request, standing.seq)
        return standing

    def _ready(self, request: Request, standing: Standing) -> list[tuple[str, Any]]:
        for name, form in standing.forms.items():
            # The planner hopes that asking gives a better value. The person has said which they
            # want, so the run is to end with its reason, and the draft stays to be corrected.
            if name in request.drafts and standing.is_own_form(form):
                request.drafts[name].is_sent = False
        return [each for each in self._unsent(request).items() if each[0] in standing.forms]

    async def _answered(
        self, request: Request, standing: Standing, id: str, is_yes: bool
    ) -> Standing:
        if all(question.id != id for question in standing.approvals):
            return standing
        with suppress(QuestionClosed):  # It has expired, and the run says what came of that.
            await self._platform.answer(id, is_yes, by=self._by, wait=False)
        return await self._filled(request, await self._settled(request, standing.seq))

    async def _settled(self, request: Request, seq: int) -> Standing:
        if self._turn.message.is_followed:
            self._ctx.progress(f"{FOLLOW}{request.id} after {seq}")
        return self._read(request, await self._platform.wait(request.id))

    def _read(self, request: Request, run: Run[Any]) -> Standing:
        self._turn.setup.at_hand.get(self._turn.message.token, {})[run.id] = run
        standing = Standing(run, self._turn.performer(request), self._turn.setup.offers.asks)
        keep_made(self._turn, request, standing)
        others = (name for name, form in standing.forms.items() if not standing.is_own_form(form))
        request.forms += [name for name in others if name not in request.forms]
        return standing

    def _unsent(self, request: Request) -> dict[str, Any]:
        """The complete values that the run hasn't had, in the order of the asks."""
        values = {}
        for name, ask in self._turn.setup.offers.asks.items():
            draft = request.drafts.get(name)
            if draft and not (draft.is_sent or draft.missing):
                # A validator may read the clock, or have changed since the draft was made.
                ask.amend(draft, {}, asks_all=False)
                draft.is_sent = False
                if not draft.missing and name in self._turn.useful(request):
                    values[name] = ask.value(draft.fields)
        return values

    def _inputs(self, values: dict[str, Any]) -> dict[Any, Any]:
        return {self._turn.setup.offers.asks[name].form: value for name, value in values.items()}

    @staticmethod
    def _note_sent(request: Request, values: dict[str, Any]) -> None:
        for draft in (request.drafts[name] for name in values):
            draft.sent, draft.is_sent = draft.fields, True
