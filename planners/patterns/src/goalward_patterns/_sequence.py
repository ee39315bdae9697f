"""One step after another."""

from collections import abc
from dataclasses import dataclass
from functools import lru_cache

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
        order = _order(outline, None if self.steps is None else tuple(self.steps))
        if missing := [name for name in in_order(outline) if name not in order]:
            yield f"steps= leaves out {listed(missing)}, but a sequence skips none. List each step."
        yield from _out_of_order(outline, order)

    def _next(self, stage: Stage) -> Decision:
        if stage.situation.running:
            return stage.wait("one step at a time")
        order = _order(stage.outline, None if self.steps is None else tuple(self.steps))
        for at in stage.yet_to_return(order, "sequence"):
            stage.require(order[at])
            return stage.start([order[at]], f"step {at + 1} of {len(order)}")
        return Finish(reason="Every step has run.")


@lru_cache(maxsize=256)
def _order(outline: Outline, given: tuple[str, ...] | None) -> list[str]:
    wanted = in_order(outline)
    if given is None:
        return list(wanted)
    goals = (name for name in wanted if outline.steps[name].is_goal and name not in given)
    return [*filter(set(wanted).__contains__, given), *goals]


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
