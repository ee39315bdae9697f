"""What a run's caller can do about a dead end. Each remedy has been tried on the run's problem."""

from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from goalward._declarations.blueprint import Action
from goalward._declarations.options import Claim
from goalward._journal.payloads import Remedy
from goalward._kernel.attempts import NO_PAST
from goalward._kernel.board import ids_in
from goalward._kernel.explaining.imagining import Imagination, Repair
from goalward._kernel.explaining.repairs import Repairs, Suspects, singly, smallest
from goalward._kernel.state import RunState, Setup


class Remedies:
    """`children` has the stuck runs that each closed step came to nothing on."""

    def __init__(
        self,
        run: RunState,
        setup: Setup,
        suspects: Suspects,
        children: Mapping[str, list[RunState]],
        imagination: Imagination,
    ) -> None:
        self._run, self._blueprint, self._suspects = run, setup.blueprint, suspects
        self._children, self._imagination = children, imagination
        self._inherited: dict[Repairs, Remedy] = {}

    def find(self, results: Iterable[str]) -> list[Remedy]:
        """A few ways. If each needs code, a model or a new start, one stands in for `results`."""
        suspects, imagination = self._suspects, self._imagination
        imagination.renew()
        failed = (r for r, ended in suspects.closed.items() if ended.status != "declined")
        retries = [group for repair in failed for group in self._retries(repair)]
        honest = singly(suspects.missing, suspects.unequipped, suspects.untestable)
        honest += [*retries, *singly(filter(self._may_repeat, suspects.limited))]
        found = smallest(imagination, suspects, honest, singly(suspects.replaceable))
        barred = self._unforgeable().union(r.of for r in (*suspects.missing, *suspects.replaceable))
        forged = [Repair("give", key) for key in results if key not in barred]
        doable = [each for each in found if not any(repair.kind == "runs" for repair in each)]
        if doable:  # Starting over may only end the same way, but a verdict is not to be overruled.
            forged = [repair for repair in forged if repair.of not in self._run.board.fresh]
        # Whoever has no model, or no better input, may still know the value.
        laborious = {*suspects.replaceable, *suspects.unequipped}
        if forged and not any(laborious.isdisjoint(each) for each in doable):
            imagination.renew()
            honest = [each for each in honest if not (found and each[0].kind in ("runs", "equip"))]
            found = [*found[:2], *smallest(imagination, suspects, honest, singly(forged), 1)]
        return [self._remedy(repairs, forged) for repairs in found]

    def _retries(self, retry: Repair) -> Iterator[Repairs]:
        """A resume alone gives a stuck child nothing, so its own remedy has to come with it."""
        if not (children := self._children.get(retry.of)):
            yield (retry,)
            return
        child, step = children[0], self._blueprint.steps[retry.of]
        for remedy in child.stop.get("remedies", ()) if child.stop else ():
            keys = remedy.get("give", [])
            if "forged" not in remedy and all(self._is_passed_on(step, child, k) for k in keys):
                group = (retry, *(Repair("give", key) for key in keys))
                if group not in self._inherited:
                    self._inherited[group] = _within(child.path[-1], remedy)
                    yield group

    def _is_passed_on(self, step: Action, child: RunState, key: str) -> bool:
        """Whether an input of this run would become one of the child's."""
        if not any(key in need.keys for need in step.call.needs):
            return False
        closed, board = self._run.past[step.name].closed, self._run.board
        own = (board.values[id] for id in ids_in(closed.attempt.inputs if closed else {}))
        had = [value.record["data"] for value in own if key in value.keys]
        if not had:  # Only a declared subagent is sure to be handed what is there.
            return step.name == child.path[-1] or step.subagent is not None
        given = (v for v in child.board.values.values() if not v.step and key in v.keys)
        return any(value.record["data"] in had for value in given)

    def _may_repeat(self, limit: Repair) -> bool:
        """A payment that is declared to run once is not to be given a second run."""
        step = self._blueprint.steps[limit.of]
        return step.options.max_runs > 1 or not (step.is_guarded or step.may_commit)

    def _unforgeable(self) -> frozenset[str]:
        """No value may stand in for an approval or an effect, nor for what would come of one."""
        blueprint, makers = self._blueprint, set[str]()
        for step in self._suspects.steps:
            closed = self._run.past.get(step.name, NO_PAST).closed
            is_declined = closed and closed.status == "declined"
            if step.options.has_guard or step.may_commit or step.undo or is_declined:
                if step.name not in self._run.commitments:
                    makers |= blueprint.downstream(step.name)
                makers.add(step.name)
        return frozenset[str]().union(*(blueprint.steps[name].makes for name in makers))

    def _remedy(self, repairs: Repairs, forged: list[Repair]) -> Remedy:
        trial = self._imagination.trial(repairs)
        provisos: list[Claim] = self._imagination.provisos(trial) if trial else []
        lists: dict[str, list[str]] = {"provided": [*map(str, provisos)]}
        inherited = [r for group, r in self._inherited.items() if {*group} <= {*repairs}]
        for repair in repairs:
            if not (repair.kind == "retry" and repair.of in self._children):
                lists.setdefault(repair.kind, []).append(repair.of)
        lists["forged"] = [repair.of for repair in repairs if repair in forged]
        for remedy in inherited:
            for kind, names in _lists_in(remedy):
                lists[kind] = [*dict.fromkeys([*lists.get(kind, ()), *names])]
        return _as_remedy(lists.items())


def _within(child: str, remedy: Remedy) -> Remedy:
    """A child's remedy, with its steps and conditions named as from above."""

    def from_above(name: str) -> str:
        *negation, own = name.split(" ", name.startswith("not "))
        return " ".join([*negation, f"{child}.{own}"])

    return _as_remedy(
        (kind, names if kind == "give" else [*map(from_above, names)])
        for kind, names in _lists_in(remedy)
    )


def _lists_in(remedy: Remedy) -> Iterable[tuple[str, list[str]]]:
    return cast("dict[str, list[str]]", remedy).items()


def _as_remedy(lists: Iterable[tuple[str, list[str]]]) -> Remedy:
    return cast("Remedy", {kind: names for kind, names in lists if names})
