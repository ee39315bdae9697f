"""One step for every item of a list."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

from goalward import UserInput
from goalward.planning import Entry, Outline, Parameter
from goalward_patterns._stage import Halt, Stage
from goalward_patterns._wiring import downstream, gathered
from goalward_patterns._words import counted, listed


class MappedStep:
    """The step that `Parallel(each=…)` names. `parameters` are those that an item could fill."""

    def __init__(self, outline: Outline, name: str, over: Any, into: str | None) -> None:
        self.name, self._step, self._over = name, outline.steps[name], over
        single = [p for p in self._step.parameters if not p.gathers]
        self.parameters = (
            [p for p in single if p.name == into] if into else _fitting(outline, single, over)
        )

    def faults(self, outline: Outline) -> Iterator[str]:
        """Why it can't take the items, or would make results that nothing gathers."""
        step = self._step
        if len(self.parameters) != 1:
            names = listed((p.name for p in self.parameters or step.parameters), "or") or "none"
            yield (
                f"The items of the list must fill one parameter of {step.name}, but "
                f"{'several fit' if self.parameters else 'none fits'}. "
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

    def waits(self, stage: Stage, others: list[str]) -> bool:
        """Whether the list, or another of its inputs, has yet to be made."""
        name, running = self.name, stage.running
        feeders = (n for n in others if n != name and name in downstream(stage.outline, [n]))
        return any(n in running or not stage.situation.obstacle(n, again=True) for n in feeders)

    def progress(self, stage: Stage) -> tuple[list[Entry], list[object]]:
        """The results so far, in the list's order, and the items that have none."""
        found = stage.situation.get(self._over)
        if not isinstance(found, list | tuple):
            what = "is no list" if found is not None else "is missing"
            raise Halt(f"{self.name} runs for each item of {self._over}, which {what}.")
        done: defaultdict[tuple[str, ...], deque[list[Entry]]] = defaultdict(deque)
        for outcome in stage.returns.get(self.name, ()):
            done[tuple(entry.id for entry in outcome.inputs)].append(list(outcome.results))
        results, left = list[Entry](), list[object]()
        for item in (_as_input(item, self.parameters[0]) for item in found):
            inputs = stage.situation.inputs_for(self.name, [item]) if done else None
            if returned := done.get(tuple(entry.id for entry in inputs or ())):
                results += returned.popleft()
            else:
                left.append(item)
        return results, left

    def require(self, stage: Stage, items: list[object]) -> None:
        """Halt unless it can start on all of some items."""
        name, step = self.name, self._step
        if name in stage.left_out:
            shown = (f"{_item_of(item)!r:.60}" for item in items)
            raise Halt(f"It doesn't go on without the result of {name} for {listed(shown)}.")
        if len(items) > next(s.runs_left for s in stage.situation.steps if s.name == name):
            raise Halt(
                f"{counted(len(items), 'item')} are too many for {name} (max_runs={step.max_runs})."
            )
        for item in items if step.pre else items[:1]:
            if obstacle := stage.situation.obstacle(name, [item], again=True):
                raise Halt(f"{name} can't start on {_item_of(item)!r:.60}: {obstacle}.")


def item_type(form: Any) -> Any:
    """The type of the items of a list or tuple type, or else `None`."""
    form = get_args(form)[0] if get_origin(form) is Annotated else form
    return get_args(form)[0] if get_origin(form) in (list, tuple) else None


def _fitting(outline: Outline, parameters: list[Parameter], over: Any) -> list[Parameter]:
    """A list that goes by name has no known type, so any parameter may fit."""
    if (form := item_type(over)) is None:
        return parameters
    kinds = {getattr(cls, "__name__", "") for cls in (form, *getattr(form, "__mro__", ()))}
    kinds |= {UserInput.__name__} if form is str else outline.keys(form)
    return [p for p in parameters if p.type in kinds or p.keys & kinds]


def _item_of(given: object) -> object:
    return next(iter(given.values())) if isinstance(given, dict) else given


def _as_input(item: object, parameter: Parameter) -> object:
    if isinstance(item, str) and parameter.label == UserInput.__name__:
        return UserInput(content=item)
    return {parameter.label: item}
