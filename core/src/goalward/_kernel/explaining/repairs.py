"""The things that may be in a run's way, and the fewest of them whose repair gives it a plan."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from goalward._declarations.blueprint import Action
from goalward._declarations.targets import reachable_keys
from goalward._kernel.attempts import NO_PAST
from goalward._kernel.explaining.imagining import Imagination, Repair, Trial
from goalward._kernel.preconditions import runs_left
from goalward._kernel.state import RunState, Setup

Repairs = tuple[Repair, ...]


class Suspects:
    """The repairs that could matter to a run, by what it takes to make them."""

    def __init__(self, run: RunState, setup: Setup) -> None:
        self._run, self._blueprint = run, setup.blueprint
        self.steps = steps = setup.blueprint.routes(run.target.steps)
        closed = {s.name: c for s in steps if (c := run.past.get(s.name, NO_PAST).closed)}
        inputs, fresh = list(self._real_inputs()), run.board.fresh
        self.missing = [Repair("give", key) for key in inputs if key not in fresh]
        self.replaceable = [Repair("give", key) for key in inputs if key in fresh]
        self.unequipped = [Repair("equip", s.name) for s in steps if s.name in setup.unavailable]
        self.closed = {Repair("retry", name): ended for name, ended in closed.items()}
        raised = (
            n for n, known in run.verdicts.items() if any("error" in v.data for v in known.values())
        )
        self.untestable = [Repair("retest", name) for name in raised]
        short = (s for s in steps if s.name not in closed and self._is_short(s))
        # A step that is declared to repeat is the likelier one to have too low a limit.
        ranked = sorted(short, key=lambda step: step.options.max_runs == 1)
        self.limited = [Repair("runs", step.name) for step in ranked]
        returned = (s.name for s in steps if run.past.get(s.name, NO_PAST).returns)
        self.used = [Repair("forget", name) for name in returned if name not in run.commitments]
        self.claims = [Repair("waive", s.name, claim) for s in steps for claim in s.options.pre]

    def is_used(self, repair: Repair, trial: Trial) -> bool:
        """Whether a plan may owe anything to a repair."""
        blueprint, runs = self._blueprint, Counter(trial.plan.actions)
        if repair.kind == "give":
            return any(repair.of in blueprint.reads[name] for name in runs)
        if repair.kind == "runs":
            step = blueprint.steps[repair.of]
            could_loop = step.options.max_runs == 1 and runs[repair.of]
            return bool(could_loop) or runs[repair.of] > runs_left(self._run, step)
        return repair.kind == "retest" or repair.of in runs

    def _is_short(self, step: Action) -> bool:
        left = runs_left(self._run, step)
        return not left or (left == 1 and (self._blueprint.has_loops or bool(step.options.post)))

    def _real_inputs(self) -> Iterator[str]:
        """The keys that are the caller's to give: no step makes them, or only from their like."""
        blueprint, values = self._blueprint, self._run.board.values.values()
        needs = (need for step in self.steps for need in blueprint.needs_of(step))
        keys = list(dict.fromkeys(key for need in needs for key in need.keys))
        given = {key for value in values if value.order and not value.step for key in value.keys}
        given.update(key for key in keys if key not in blueprint.producers)
        made = reachable_keys(blueprint, self.steps, given)
        for key in keys:
            makers = () if key in made else blueprint.producers[key]
            if key in given or any(s.name in blueprint.downstream(s.name) for s in makers):
                yield key


def smallest(
    imagination: Imagination,
    suspects: Suspects,
    repairs: Sequence[Repairs],
    disruptive: Sequence[Repairs] = (),
    alternatives: int = 3,
) -> list[Repairs]:
    """A few sets that are each enough, from groups of repairs that go together, the best first.

    A `disruptive` group may close routes as well as open them. If the work runs out, a set is
    still enough, but may not be the smallest.
    """
    best = _narrowed(imagination, suspects, repairs)
    for group in () if best else disruptive:
        if imagination.is_spent or (best := _narrowed(imagination, suspects, [*repairs, group])):
            break
    if not (best or disruptive):
        return []
    every = [*repairs, *disruptive]
    for size in range(1, max(len(best), 2) if best else 3):
        found: list[Repairs] = []
        for groups in combinations(every, size):
            if imagination.is_spent or len(found) == (alternatives if size == 1 else 1):
                break
            found += [_joined(groups)] * bool(imagination.trial(_joined(groups)))
        if found:
            return found
    return [_joined(best)] if best else []


def _narrowed(
    imagination: Imagination, suspects: Suspects, groups: Sequence[Repairs]
) -> list[Repairs]:
    """From all the groups at once, down to some of which none can be spared."""
    if not groups or not (trial := imagination.trial(_joined(groups))):
        return []
    used = [group for group in groups if any(suspects.is_used(each, trial) for each in group)]
    kept = used if used and imagination.trial(_joined(used)) else list(groups)
    # Halves go first, so that a few among hundreds are found in a few trials.
    width = len(kept)
    while width > 1:
        width = (width + 1) // 2
        for start in reversed(range(0, len(kept), width)):
            rest = [*kept[:start], *kept[start + width :]]
            if rest and not imagination.is_spent and imagination.trial(_joined(rest)):
                kept = rest
    return kept


def _joined(groups: Iterable[Repairs]) -> Repairs:
    return tuple(dict.fromkeys(repair for group in groups for repair in group))


def singly(*lists: Iterable[Repair]) -> list[Repairs]:
    """Each repair as a group of its own."""
    return [(repair,) for each in lists for repair in each]
