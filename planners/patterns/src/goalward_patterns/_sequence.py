"""One step after another."""

from collections import abc
from dataclasses import dataclass

from goalward.planning import Decision, Finish, Outline
from goalward_patterns._faults import misnamed, require_names
from goalward_patterns._stage import Pattern, Stage
from goalward_patterns._wiring import in_order
from goalward_patterns._words import listed


@dataclass(frozen=True)
class Sequence(Pattern):
    """Runs every step once, in declared order or that of `steps`. It stops where one can't."""

    steps: abc.Sequence[str] | None = None

    def __post_init__(self) -> None:
        require_names("steps", self.steps)

    def check(self, outline: Outline) -> abc.Iterator[str]:
        """Steps that are missing from `steps`, or that come before what they need."""
        if faults := list(misnamed(outline, "steps", self.steps)):
            yield from faults
            return
        order = self._order(outline)
        if missing := [name for name in in_order(outline) if name not in order]:
            yield f"steps= leaves out {listed(missing)}, but a sequence skips none. List each step."
        yield from _out_of_order(outline, order)

    def _order(self, outline: Outline) -> list[str]:
        wanted = in_order(outline)
        if self.steps is None:
            return list(wanted)
        return [*filter(set(wanted).__contains__, self.steps), *self._unlisted_goals(outline)]

    def _unlisted_goals(self, outline: Outline) -> list[str]:
        unlisted = (name for name in in_order(outline) if name not in (self.steps or ()))
        return [name for name in unlisted if outline.steps[name].is_goal]

    def _next(self, stage: Stage) -> Decision:
        if stage.situation.running:
            return stage.wait("one step at a time")
        order = self._order(stage.outline)
        for number, name in enumerate(order, 1):
            if name not in stage.returns:
                stage.require(name)
                return stage.start([name], f"step {number} of {len(order)}")
        return Finish(reason="Every step has run.")


def _out_of_order(outline: Outline, order: list[str]) -> abc.Iterator[str]:
    """A value that a later step makes from nothing of its kind is hardly meant to be an input."""
    steps = [outline.steps[name] for name in order]
    given = set[str]()
    for position, step in enumerate(steps):
        for parameter in step.parameters:
            if parameter.is_required and given.isdisjoint(parameter.keys):
                derived = set(parameter.keys)
                for later in steps[position:]:
                    if not derived.isdisjoint(later.reads):
                        derived |= later.gives
                    elif not parameter.keys.isdisjoint(later.gives):
                        yield (
                            f"{step.name} needs {parameter.label}, but comes before {later.name}, "
                            "which makes it. Declare them the other way round, or give the order "
                            "with Sequence(steps=[…])."
                        )
                        break
        given |= step.gives
