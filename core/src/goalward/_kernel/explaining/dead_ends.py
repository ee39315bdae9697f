"""Says what a run is missing, and why each way to get it is closed."""

from collections.abc import Iterator

from goalward._declarations.options import Claim
from goalward._declarations.type_names import is_flag_key, label
from goalward._journal.events import Data
from goalward._journal.wording import listed
from goalward._kernel.explaining.prospects import Prospects
from goalward._kernel.explaining.trail import Trail
from goalward._kernel.state import RunState, Setup

_MOST_LINES = 40
_DEEPEST_INDENT = 10


def dead_end(run: RunState, setup: Setup, reason: str = "") -> tuple[str, list[Data]]:
    """Why a run can't reach its goals, in words and as data. `reason` is the planner's own."""
    inquiry = _Inquiry(run, setup, reason)
    return inquiry.account(), inquiry.causes()


def explain_dead_end(run: RunState, setup: Setup) -> str:
    """Why a run can't reach its goals, from the goals down to the causes."""
    return _Inquiry(run, setup, "").account()


class _Inquiry:
    def __init__(self, run: RunState, setup: Setup, reason: str) -> None:
        self._run, self._blueprint, self._reason = run, setup.blueprint, reason
        self._prospects = Prospects(run, setup)
        self._trail = Trail(run, setup, self._prospects, reason)

    def account(self) -> str:
        goals, name = self._prospects.goals, self._blueprint.name
        aim = f"reach {listed((goal.name for goal in goals), 'or')}" if goals else "go on"
        lines = [
            "  " * min(depth, _DEEPEST_INDENT) + line
            for depth, _, reason in self._trail.reasons
            for line in reason.text.split("\n")
        ]
        if len(lines) > _MOST_LINES:
            half = _MOST_LINES // 2
            lines[half:-half] = [f"  … {len(lines) - 2 * half} more lines …"]
        headline = f"{name} can't {aim}. {self._reason}".strip()
        if self._prospects.suffices():
            return "\n".join([headline, *lines, *self._conflicts()])
        return "\n".join([headline, *lines, *self._unread_inputs(), *self._advice()])

    def causes(self) -> list[Data]:
        advised = (
            [] if self._prospects.suffices() else self._prospects.advised(self._trail.cures)[0]
        )
        causes = []
        for _, step, (text, because_of, cure, keys) in self._trail.reasons:
            cause: Data = {"step": step.name, "text": text, "is_root": not because_of}
            if keys and is_flag_key(keys[0]):
                cause |= {"condition": label(keys[0]), "is_root": True}
            elif keys:
                cause |= {"needs": list(keys), "makers": [maker.name for maker in because_of]}
            causes.append(cause | ({"cure": cure.key} if cure and cure in advised else {}))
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

    def _advice(self) -> list[str]:
        cures, conjunction = self._prospects.advised(self._trail.cures)
        return [f"Give the run {listed((c.text for c in cures), conjunction)}."] if cures else []
