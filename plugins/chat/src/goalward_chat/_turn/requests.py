"""Takes a conversation's requests as far as they go without the person."""

from goalward import NotFound, Status
from goalward_chat._memory import Request
from goalward_chat._turn.asking import needs_of
from goalward_chat._turn.driving import Driver
from goalward_chat._turn.helpers import hand_back, helper_for
from goalward_chat._turn.reasons import refusals, unmet
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState
from goalward_chat._turn.telling import ending_text, reason_text, waiting_text


class Requests:
    """Moves each request between the open ones and the waiting ones, and tells how it ends."""

    def __init__(self, turn: TurnState, driver: Driver) -> None:
        self._turn, self._memory, self._driver = turn, turn.memory, driver
        self._wording = turn.setup.wording

    async def hear_news(self) -> list[str]:
        """The outcomes of waiting requests. One that now needs the person is open again."""
        memory, ended = self._memory, []
        for request in list(memory.waiting):
            try:
                standing = await self._driver.look(request)
            except NotFound:  # It has been pruned, and its outcome with it.
                memory.waiting.remove(request)
                continue
            if standing.is_over or standing.forms or standing.approvals:
                memory.waiting.remove(request)
            if standing.is_over and not request.serves:
                ended.append((request, standing))
            elif standing.is_over or standing.forms or standing.approvals:
                memory.open.append(request)
        ended.sort(key=lambda each: each[1].at)
        self._turn.said.news_runs += (request.id for request, _ in ended)
        return [news_text(self._turn, *each) for each in ended]

    async def cancel_dropped(self) -> None:
        """End the requests that the person has given up."""
        for request in self._turn.dropped:
            text = self._wording.dropped
            if request.seen:
                try:
                    text = ending_text(self._turn, request, await self._driver.cancel(request))
                    self._note(request)
                except NotFound:
                    text = self._wording.cancelled
            if not request.serves:
                self._turn.lines.append(text)

    async def advance(self, first: Request | None) -> tuple[Request, Standing] | None:
        """Go on until a request needs the person, and give that one. `first` was open before."""
        turn, memory = self._turn, self._memory
        for request in [each for each in memory.open[1:] if each.id in turn.answers]:
            await self._advance(request)
        while memory.open:
            request = memory.open[0]
            is_back = request.seen and not (request is first or turn.is_about(request))
            first = None
            if is_back and not request.sought:
                turn.lines.append(self._wording.back.format(goal=request.title))
            if standing := await self._advance(request):
                return request, standing
        return None

    async def _advance(self, request: Request) -> Standing | None:
        """Its standing, if it needs the person. If not, it is no longer first among the open."""
        turn, memory = self._turn, self._memory
        try:
            standing = await self._driver.advance(request)
        except NotFound:  # Its run has been pruned, or its goal is gone from the code.
            self._close(request, self._wording.cancelled)
            return None
        self._note(request)
        seen, request.seen = request.seen, standing.seq
        request.sought = [kept for kept in request.sought if kept not in turn.held]
        own = [name for name, form in standing.forms.items() if standing.is_own_form(form)]
        if not set(own) <= set(turn.useful(request)):
            # The planner hopes for another of what is kept, which no message can replace.
            reason = reason_text(turn, request, standing) or self._wording.stuck
            await self._driver.cancel(request)
            self._close(request, reason)
        elif helper := helper_for(turn, request, standing):
            memory.open.insert(memory.open.index(request), helper)
        elif standing.is_over:
            self._end(request, standing)
        elif standing.approvals or standing.forms:
            if needs_of(turn, request, standing):
                turn.lines += self._setbacks(request, standing, seen)
            return standing
        else:
            turn.lines.append(waiting_text(turn, standing))
            served = [each for each in memory.open if each.id == request.serves]
            memory.open = [each for each in memory.open if each not in (request, *served)]
            memory.waiting.append(request)
            for each in served:
                await self._driver.cancel(each)
                turn.lines.append(self._wording.ask_again)
        return None

    def _end(self, request: Request, standing: Standing) -> None:
        turn, memory, status = self._turn, self._memory, standing.run.status
        if request.serves and status is Status.COMPLETED:
            memory.open.remove(request)
            return
        served = next((each for each in memory.open if each.id == request.serves), None)
        if served:
            hand_back(turn, request, served)
        if served and request.is_early:
            memory.open.remove(request)
            turn.lines.append(ending_text(turn, request, standing))
            return
        self._close(request, ending_text(turn, request, standing))
        if status is Status.STUCK:
            memory.stuck = served or request

    def _close(self, request: Request, text: str) -> None:
        """End a request, along with any that it serves."""
        memory, closing = self._memory, {request.id, request.serves}
        for each in memory.open:
            closing |= {each.serves} if each.id in closing else set()
        memory.open = [each for each in memory.open if each.id not in closing]
        self._turn.lines.append(text)

    def _setbacks(self, request: Request, standing: Standing, seen: int) -> list[str]:
        """Why the person is asked for something else, if a step on the way to it has refused."""
        turn, root = self._turn, standing.view.root
        missing = unmet(standing, request.goal, turn.held, turn.setup.offers.keeps)
        routes = [standing.performer.route(aim, turn.held) for aim in missing or [request.goal]]
        steps = {step.name for route in routes for step in route}
        said = [r.text for r in refusals(standing, root, seen) if r.text and r.step in steps]
        ends = (event.data for event in standing.since(seen, "step_finished"))
        has_missed = any(
            "empty" in end and end["step"] in steps and self._takes_an_ask(standing, end["step"])
            for end in ends
        )
        return said[:1] or [self._wording.no_match] * has_missed

    def _takes_an_ask(self, standing: Standing, step: str) -> bool:
        reads = standing.performer.interface.outline.steps[step].reads
        return not reads.isdisjoint(self._turn.setup.offers.asks)

    def _note(self, request: Request) -> None:
        if request.id not in self._turn.said.runs:
            self._turn.said.runs.append(request.id)


def news_text(turn: TurnState, request: Request, standing: Standing) -> str:
    """The outcome of a request that the conversation has gone on from."""
    heading = turn.setup.wording.news.format(goal=request.title)
    return f"{heading} {ending_text(turn, request, standing)}"
