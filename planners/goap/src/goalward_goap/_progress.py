"""How far a plan has got. This is the planner's memo, and stays small however long the plan is."""

from collections.abc import Iterable
from typing import NamedTuple

from goalward.planning import Plan, Situation


class Progress(NamedTuple):
    """The plan's first `finished` steps, and no others, are in the first `seen` of the history."""

    goal: str
    finished: int
    seen: int

    def advanced(self, plan: Plan, situation: Situation) -> tuple["Progress", list[str]]:
        """The progress by now, and as many of the steps that are due as there are slots for."""
        first, names = self.finished, plan.actions
        recent = situation.history[self.seen :]
        ended = _positions(names, first, [outcome.step for outcome in recent], set())
        begun = _positions(names, first, [step.name for step in situation.running], set(ended))
        last = max(ended, default=first - 1)
        due = [
            names[position]
            for position, after in enumerate(plan.after[first:], first)
            if (not after or after[-1] <= last)
            and position not in begun
            and all(earlier < first or earlier in ended for earlier in after)
        ]
        if len(ended) != last + 1 - first:
            return self, due[: situation.slots]
        return Progress(self.goal, last + 1, self.seen + len(recent)), due[: situation.slots]


def _positions(names: list[str], first: int, steps: Iterable[str], taken: set[int]) -> set[int]:
    """`taken`, with each step's next free position. A step left from an older plan has none."""
    for step in steps:
        try:
            position = names.index(step, first)
            while position in taken:
                position = names.index(step, position + 1)
        except ValueError:
            continue
        taken.add(position)
    return taken
