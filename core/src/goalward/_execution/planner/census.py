"""Which of a run's steps are worth a look. Without it, each decision would look at them all."""

from itertools import islice

from goalward._declarations.blueprint import Action, Blueprint
from goalward._kernel.attempts import Ended
from goalward._kernel.board import Value
from goalward._kernel.state import RunState


class Census:
    """What follows from a run's values and history, both of which only grow until it is resumed.

    `returns` has each step's returns that were not undone, and `given` has the run's inputs.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.returns: dict[str, list[Ended]] = {}
        self.given: list[Value] = []
        self.undone = 0
        self._place = {name: place for place, name in enumerate(blueprint.steps)}
        self._keys: set[str] = set()
        self._fed = {name for name, step in blueprint.steps.items() if self._is_fed(step)}
        self._set_back: set[str] = set()
        self._values_seen = self._ends_seen = 0

    @property
    def fed(self) -> list[Action]:
        """The steps that have runs to spare, and have had a value for each parameter."""
        return [
            self.blueprint.steps[name] for name in sorted(self._fed, key=self._place.__getitem__)
        ]

    def set_back(self, others: set[str]) -> list[str]:
        """The steps that have had a setback, and some others, as declared."""
        return sorted((self._set_back | others) & self._place.keys(), key=self._place.__getitem__)

    def catch_up(self, run: RunState) -> None:
        """Take in what is new."""
        values, steps = run.board.values, self.blueprint.steps
        new = [*islice(reversed(values.values()), len(values) - self._values_seen)]
        for value in (value for value in reversed(new) if value.order):
            self.given += [value] * (value.step is None)
            keys = [key for key in value.keys if key not in self._keys]
            self._keys.update(keys)
            readers = (step for key in keys for step in self.blueprint.consumers.get(key, ()))
            self._fed.update(s.name for s in readers if self._is_fed(s) and not _is_spent(run, s))
        for ended in run.history[self._ends_seen :]:
            name = ended.attempt.step
            if ended.attempt.id in run.taken_back:
                self.undone += 1
            elif ended.status in ("done", "empty"):
                self.returns.setdefault(name, []).append(ended)
            if ended.error:
                self._set_back.add(name)
            elif name in steps and _is_spent(run, steps[name]):
                self._fed.discard(name)
        self._values_seen, self._ends_seen = len(values), len(run.history)

    def _is_fed(self, step: Action) -> bool:
        return all(not self._keys.isdisjoint(n.keys) for n in step.call.needs if n.required)


def census_of(run: RunState, blueprint: Blueprint) -> Census:
    """The run's census, up to date."""
    census = run.worked_out.get("census")
    if not isinstance(census, Census) or census.blueprint is not blueprint:
        census = run.worked_out["census"] = Census(blueprint)
    census.catch_up(run)
    return census


def _is_spent(run: RunState, step: Action) -> bool:
    return step.name in run.past and len(run.past[step.name].returns) >= step.options.max_runs
