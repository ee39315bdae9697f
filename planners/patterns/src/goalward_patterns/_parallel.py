"""Every step at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from goalward import DefinitionError
from goalward.planning import Decision, Entry, Finish, Outline, Situation, Wait
from goalward_patterns._faults import misnamed, require_count, require_name
from goalward_patterns._mapped import MappedStep, item_type
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._wiring import actions_of, downstream, gathered, in_order, ordered
from goalward_patterns._words import counted, listed


@dataclass(frozen=True, kw_only=True)
class Parallel(Pattern):
    """Starts every step as soon as it has its inputs, and the goal once all have returned.

    The step named by `each` runs for every item of the list `over`, which is a type or a name.
    An item fills the parameter of its type, or the one named by `into`.
    Whatever gathers its results gets them in the list's order. At most `limit` steps run at once.
    """

    each: str | None = None
    over: Any = None
    into: str | None = None
    limit: int | None = None
    needs_goals: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_name("each", self.each)
        require_name("into", self.into)
        require_count("limit", self.limit)
        if (self.each is None) != (self.over is None):
            raise DefinitionError('Give both or neither: Parallel(each="step", over=list[Item]).')
        if not (self.over is None or isinstance(self.over, str) or item_type(self.over)):
            raise DefinitionError(
                f"over={self.over!r} is no list. Give a type such as list[Item], or a value's name."
            )

    def check(self, outline: Outline) -> Iterator[str]:
        """A mapped step that can't take the items, or whose results nothing gathers."""
        yield from misnamed(outline, "each", [self.each])
        if each := self._mapped(outline):
            yield from each.faults(outline)

    def supplies(self, outline: Outline) -> dict[tuple[str, str], Any]:
        """The mapped step's item comes from the list."""
        each = self._mapped(outline)
        return {(each.name, p.name): self.over for p in each.parameters[:1]} if each else {}

    async def decide(self, situation: Situation) -> Decision:
        """While items are under way there is nothing to work out, however long the list."""
        if self.each and (not situation.slots or self.each in (s.name for s in situation.running)):
            return Wait(reason=f"{self.each} has items under way")
        return await super().decide(situation)

    def _mapped(self, outline: Outline) -> MappedStep | None:
        if self.each is None or self.each not in outline.steps:
            return None
        return MappedStep(outline, self.each, self.over, self.into)

    def _next(self, stage: Stage) -> Decision:
        outline, running = stage.outline, stage.running
        # Until the end, only the steps that have their inputs matter, however many are to come.
        if not self.each and not stage.left_out:
            able = ordered(outline, (step.name for step in stage.situation.supplied))
            able = [n for n in able if not (outline.steps[n].is_goal or n in outline.goals)]
            able = [name for name in able if name not in stage.returns and name not in running]
            if decision := self._go_on(stage, able, running, []):
                return decision
        pending = [n for n in actions_of(outline) if n not in stage.returns or n == self.each]
        pending = [name for name in pending if name not in running and name not in outline.goals]
        results: list[Entry] = []
        each = self._mapped(outline) if self.each in pending else None
        if each and not each.waits(stage, pending + running):
            results, items = each.progress(stage)
            if items:
                each.require(stage, items)
                return self._start_items(stage, each.name, items, pending)
            pending.remove(each.name)
        stage.halt_if_left_out(pending)
        decision = self._go_on(stage, pending, running, results)
        return decision or self._combine(stage, pending, results)

    def _go_on(
        self, stage: Stage, pending: list[str], running: list[str], results: list[Entry]
    ) -> Decision | None:
        if ready := self._ready(stage, pending, running, results):
            reason = f"{listed(ready)} {'have their' if len(ready) > 1 else 'has its'} inputs"
            return stage.start(list(ready), reason, inputs=ready, at_most=self.limit)
        return stage.wait("the goal comes once every step has returned") if running else None

    def _ready(
        self, stage: Stage, pending: list[str], running: list[str], results: list[Entry]
    ) -> dict[str, list[Entry]]:
        """With the results that each is to gather. None goes before a step that may feed it."""
        steps, able = stage.outline.steps, {}
        for name in (name for name in pending if name != self.each):
            handed = [entry for entry in results if entry.keys & gathered(steps[name])]
            if stage.holds(*steps[name].pre) and not stage.situation.obstacle(
                name, handed, again=True
            ):
                able[name] = handed
        to_come = [*able, *running, *(name for name in pending if name == self.each)]
        held = downstream(stage.outline, to_come) if able and to_come[1:] else set()
        free = {name: handed for name, handed in able.items() if name not in held}
        # Steps that feed each other start together, and the kernel puts them in order.
        return free or ({} if running else able)

    def _start_items(
        self, stage: Stage, each: str, items: list[object], pending: list[str]
    ) -> Decision:
        beside = self._ready(stage, pending, [*stage.running, each], [])
        names = [*beside, *[each] * len(items)]
        inputs = [*beside.values(), *([item] for item in items)]
        reason = f"{each} for each of {counted(len(items), 'item')}"
        return stage.start(names, reason, inputs=inputs, at_most=self.limit)

    def _combine(self, stage: Stage, pending: list[str], results: list[Entry]) -> Decision:
        outline, reason = stage.outline, "Every step has returned."
        for name in pending:
            if stage.holds(*outline.steps[name].pre):
                stage.require(name)
        if stage.situation.reached:
            return Finish(reason=reason)
        rest = (n for n in in_order(outline) if outline.steps[n].is_goal or n in outline.goals)
        for name in (name for name in rest if name not in stage.returns):
            handed = [entry for entry in results if entry.keys & gathered(outline.steps[name])]
            stage.halt_if_left_out([name])
            if not stage.situation.obstacle(name, handed, again=True):
                return stage.start([name], reason, inputs={name: handed})
        raise Halt(reason)
