"""Says what a run is missing, and why each way to get it is closed."""

from collections.abc import Iterator

from goalward._declarations.options import Claim
from goalward._declarations.type_names import is_flag_key, label
from goalward._journal.payloads import Cause
from goalward._journal.wording import listed
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.explaining.prospects import Cure, Prospects
from goalward._kernel.explaining.trail import Trail
from goalward._kernel.state import RunState, Setup


def dead_end(run: RunState, setup: Setup, reason: str = "") -> Explanation:
    """Why a run can't reach its goals, from those down to the causes. `reason` is the planner's."""
    return _Inquiry(run, setup, reason).explanation()


class _Inquiry:
    def __init__(self, run: RunState, setup: Setup, reason: str) -> None:
        self._run, self._blueprint, self._reason = run, setup.blueprint, reason
        self._prospects = Prospects(run, setup)
        self._trail = Trail(run, setup, self._prospects, reason)

    def explanation(self) -> Explanation:
        goals, name = self._prospects.goals, self._blueprint.name
        aim = f"reach {listed((goal.name for goal in goals), 'or')}" if goals else "go on"
        headline = f"{name} can't {aim}. {self._reason}".strip()
        if self._prospects.suffices():
            return Explanation(headline, self._causes([]), list(self._conflicts()))
        cures, conjunction = self._prospects.advised(self._trail.cures)
        advice = [f"Give the run {listed((c.text for c in cures), conjunction)}."] if cures else []
        return Explanation(headline, self._causes(cures), self._unread_inputs(), advice)

    def _causes(self, advised: list[Cure]) -> list[Cause]:
        causes = []
        for depth, step, (text, because_of, cure, keys) in self._trail.reasons:
            cause = Cause(step=step.name, text=text, is_root=not because_of, depth=depth)
            if keys and is_flag_key(keys[0]):
                cause |= {"condition": label(keys[0]), "is_root": True}
            elif keys:
                cause |= {"needs": list(keys), "makers": [maker.name for maker in because_of]}
            if cure and cure in advised:
                cause["cure"] = cure.key
            causes.append(cause)
        if causes and not any(cause["is_root"] for cause in causes):  # The needs form a circle.
            causes[-1]["is_root"] = True
        return causes

    def _conflicts(self) -> Iterator[str]:
        """Where each need could be met, but not all in one run."""
        steps = self._trail.examined.values()
        wanted = frozenset[str]().union(*(self._blueprint.reads[step.name] for step in steps))
        for step in (step for step in steps if step.options.max_runs == 1):
            made = (p for branch in step.branches for p in branch.products[:1])
            useful = [p.keys[0] for p in made if not wanted.isdisjoint(p.keys)]
            if len(useful) > 1:
                yield f"{step.name} returns {listed(useful, 'or')}, never both. A tuple gives both."
        claims = {claim: step.name for step in steps for claim in step.options.pre}
        for (name, holds), step_name in claims.items():
            if holds and (other := claims.get(Claim(name, False))):
                yield f"{step_name} needs {name} and {other} needs not {name}: never both."

    def _unread_inputs(self) -> list[str]:
        given = (v for v in self._run.board.values.values() if v.step is None and v.order)
        unread = [
            v.record["type"] for v in given if self._blueprint.readers.keys().isdisjoint(v.keys)
        ]
        return [f"No step takes the {listed(unread)} that the run was given."] if unread else []
