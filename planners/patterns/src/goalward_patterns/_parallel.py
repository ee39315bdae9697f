"""Every step at once, or one step for every item of a list."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_args, get_origin

from goalward import DefinitionError, UserInput
from goalward.planning import Decision, Entry, Finish, Outline, Parameter, Situation, Wait
from goalward_patterns._faults import counted, listed, misnamed, require_count, require_name
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._wiring import actions_of, downstream, gathered, in_order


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
        if not (self.over is None or isinstance(self.over, str) or _item_type(self.over)):
            raise DefinitionError(
                f"over={self.over!r} is no list. Give a type such as list[Item], or a value's name."
            )

    def check(self, outline: Outline) -> Iterator[str]:
        """A mapped step that can't take the items, or whose results nothing gathers."""
        yield from misnamed(outline, "each", [self.each])
        if (step := outline.steps.get(self.each or "")) is None:
            return
        if len(fitting := self._item_parameters(outline)) != 1:
            names = listed((p.name for p in fitting or step.parameters), "or") or "none"
            yield (
                f"The items of the list must fill one parameter of {step.name}, but "
                f"{'several fit' if fitting else 'none fits'}. "
                f"Name it with Parallel(into=…): {names}."
            )
        if step.name in outline.goals and not step.is_goal:
            yield f"{step.name} has a result for each item. Ask for the goal that gathers them."
        if step.max_runs == 1:
            yield (
                f"{step.name} has max_runs=1, too few to run for each item. Set it to the length "
                "of the longest list that you expect."
            )
        if step.is_goal or not any(step.gives & gathered(s) for s in outline.steps.values()):
            yield (
                f"Nothing gathers the results of {step.name}. Give the goal a parameter of type "
                f"All[{listed(step.returns, '|') or '…'}]."
            )

    def supplies(self, outline: Outline) -> dict[tuple[str, str], Any]:
        """The mapped step's item comes from the list."""
        if self.each is None or self.each not in outline.steps:
            return {}
        return {(self.each, p.name): self.over for p in self._item_parameters(outline)[:1]}

    async def decide(self, situation: Situation) -> Decision:
        """While items are under way there is nothing to work out, however long the list."""
        if self.each and any(step.name == self.each for step in situation.running):
            return Wait(reason=f"{self.each} has items under way")
        return await super().decide(situation)

    def _next(self, stage: Stage) -> Decision:
        outline, running = stage.outline, [step.name for step in stage.situation.running]
        pending = [n for n in actions_of(outline) if n not in stage.returns or n == self.each]
        pending = [name for name in pending if name not in running and name not in outline.goals]
        results: list[Entry] = []
        if self.each in pending and not self._waits(stage, self.each, pending + running):
            results, items = self._progress(stage, self.each)
            if items:
                return self._start_items(stage, self.each, items, pending + running)
            pending.remove(self.each)
        stage.halt_if_left_out(pending)
        if ready := self._ready(stage, pending, running, results):
            reason = f"{listed(ready)} {'have their' if len(ready) > 1 else 'has its'} inputs"
            return stage.start(list(ready), reason, inputs=ready, at_most=self.limit)
        if running:
            return stage.wait("the goal comes once every step has returned")
        return self._combine(stage, pending, results)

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
        held = downstream(stage.outline, to_come)
        free = {name: handed for name, handed in able.items() if name not in held}
        # Steps that feed each other start together, and the kernel puts them in order.
        return free or ({} if running else able)

    def _waits(self, stage: Stage, each: str, others: list[str]) -> bool:
        """Whether the list, or another input of the mapped step, has yet to be made."""
        feeders = (n for n in others if n != each and each in downstream(stage.outline, [n]))
        running = {step.name for step in stage.situation.running}
        return any(n in running or not stage.situation.obstacle(n, again=True) for n in feeders)

    def _progress(self, stage: Stage, each: str) -> tuple[list[Entry], list[object]]:
        """The results so far, in the list's order, and the items that have none."""
        found = stage.situation.get(self.over)
        if not isinstance(found, list | tuple):
            what = "is no list" if found is not None else "is missing"
            raise Halt(f"{each} runs for each item of {self.over}, which {what}.")
        done: defaultdict[tuple[str, ...], deque[list[Entry]]] = defaultdict(deque)
        for outcome in stage.returns.get(each, ()):
            done[tuple(entry.id for entry in outcome.inputs)].append(list(outcome.results))
        parameter, results, left = self._item_parameters(stage.outline)[0], [], list[object]()
        for item in (_as_input(item, parameter) for item in found):
            inputs = stage.situation.inputs_for(each, [item]) if done else None
            if returned := done.get(tuple(entry.id for entry in inputs or ())):
                results += returned.popleft()
            else:
                left.append(item)
        return results, left

    def _start_items(
        self, stage: Stage, each: str, items: list[object], others: list[str]
    ) -> Decision:
        step = stage.outline.steps[each]
        if each in stage.left_out:
            shown = (f"{_item_of(item)!r:.60}" for item in items)
            raise Halt(f"It doesn't go on without the result of {each} for {listed(shown)}.")
        if len(items) > next(s.runs_left for s in stage.situation.steps if s.name == each):
            raise Halt(
                f"{counted(len(items), 'item')} are too many for {each} (max_runs={step.max_runs})."
            )
        for item in items if step.pre else items[:1]:
            if obstacle := stage.situation.obstacle(each, [item], again=True):
                raise Halt(f"{each} can't start on {_item_of(item)!r:.60}: {obstacle}.")
        running = [step.name for step in stage.situation.running]
        beside = self._ready(stage, [n for n in others if n not in running], [*running, each], [])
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

    def _item_parameters(self, outline: Outline) -> list[Parameter]:
        """Those that the items could be meant for. A list that goes by name has no known type."""
        parameters = [p for p in outline.steps[self.each or ""].parameters if not p.gathers]
        if self.into:
            return [p for p in parameters if p.name == self.into]
        if (form := _item_type(self.over)) is None:
            return parameters
        kinds = {getattr(cls, "__name__", "") for cls in (form, *getattr(form, "__mro__", ()))}
        kinds |= {UserInput.__name__} if form is str else outline.keys(form)
        return [p for p in parameters if p.type in kinds or p.keys & kinds]


def _item_of(given: object) -> object:
    return next(iter(given.values())) if isinstance(given, dict) else given


def _item_type(form: Any) -> Any:
    form = get_args(form)[0] if get_origin(form) is Annotated else form
    return get_args(form)[0] if get_origin(form) in (list, tuple) else None


def _as_input(item: object, parameter: Parameter) -> object:
    if isinstance(item, str) and parameter.label == UserInput.__name__:
        return UserInput(content=item)
    return {parameter.label: item}
