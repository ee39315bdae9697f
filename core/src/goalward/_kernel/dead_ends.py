"""Says what a run is missing, and why each way to get it is closed."""

from collections.abc import Iterator
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Need
from goalward._declarations.options import Claim
from goalward._declarations.targets import reachable_keys
from goalward._declarations.type_names import flag_key, is_name_key
from goalward._kernel.board import ids_in
from goalward._kernel.events import Data
from goalward._kernel.fold_steps import NO_PAST
from goalward._kernel.preconditions import Unevaluated, bind, has_news, runs_left, verdict
from goalward._kernel.state import Ended, RunState, Setup
from goalward._kernel.wording import SETBACKS, brief, listed

_MOST_LINES = 40
_DEEPEST_INDENT = 10


class _Reason(NamedTuple):
    """A line of the account, and the steps whose own reasons go beneath it."""

    text: str
    because_of: tuple[Action, ...] = ()
    cure: str | None = None


def explain_dead_end(run: RunState, setup: Setup, reason: str = "") -> str:
    """Why a run can't reach its goals, from the goals down to the causes."""
    return _Inquiry(run, setup).account(reason)


def describe_setback(ended: Ended) -> list[str]:
    """What became of an attempt that has no result, in a line or, for a subagent, several."""
    error, step = ended.error or {}, ended.attempt.step
    first, *rest = f"{step} {SETBACKS[ended.status]}: {error['message']}".split("\n")
    place = f" ({error['where']})" if error.get("where") else ""
    return [first + place, *(f"  {line}" for line in rest)]


class _Inquiry:
    def __init__(self, run: RunState, setup: Setup) -> None:
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        usable = [step for step in self._blueprint.steps.values() if self._is_usable(step)]
        self._reachable = reachable_keys(self._blueprint, usable, run.board.fresh)
        self._cures: dict[str, int] = {}

    def account(self, reason: str) -> str:
        steps, name = self._blueprint.steps, self._blueprint.name
        goals = [steps[goal] for goal in self._run.target.steps if goal in steps]
        aim = f"reach {listed((goal.name for goal in goals), 'or')}" if goals else "go on"
        lines = self._lines(goals or list(steps.values()))
        if len(lines) > _MOST_LINES:
            half = _MOST_LINES // 2
            lines[half:-half] = [f"  … {len(lines) - 2 * half} more lines …"]
        headline = f"{name} can't {aim}. {reason}".strip()
        return "\n".join([headline, *lines, *self._unread_inputs(), *self._advice()])

    def _lines(self, goals: list[Action]) -> list[str]:
        lines, seen = [], set()
        pending: list[tuple[int, Action | _Reason]] = [(1, goal) for goal in reversed(goals)]
        while pending:
            depth, item = pending.pop()
            if isinstance(item, _Reason):
                lines.append("  " * min(depth, _DEEPEST_INDENT) + item.text)
                self._cures |= {item.cure: depth} if item.cure else {}
                pending += [(depth + 1, step) for step in reversed(item.because_of)]
            elif item.name not in seen:
                seen.add(item.name)
                pending += [(depth, reason) for reason in reversed(self._reasons(item))]
        return lines

    def _reasons(self, step: Action) -> list[_Reason]:
        if closed := self._why_closed(step):
            return [_Reason(line) for line in closed]
        needs = {need.keys: need for need in self._blueprint.needs_of(step) if need.required}
        missing = [need for need in needs.values() if not self._run.board.matching(need.keys)]
        hopeless = [need for need in missing if self._reachable.isdisjoint(need.keys)]
        unmet = [reason for claim in step.options.pre for reason in self._unmet(step, claim)]
        if hopeless or unmet or missing:
            shown = hopeless if hopeless or unmet else missing
            return [self._missing(step, need) for need in shown] + unmet
        inputs = bind(step.call.needs, self._run.board) or {}
        if not has_news(self._run, step, inputs):
            return [_Reason(f"{self._last_time(step)}, and has no newer input to run again on")]
        return [_Reason(f"{step.name} could run, but is on no route that the planner takes")]

    def _why_closed(self, step: Action) -> list[str]:
        if step.name in self._setup.unavailable:
            return [f"{step.name} is left out: {self._setup.unavailable[step.name]}"]
        if closed := self._run.past.get(step.name, NO_PAST).closed:
            return describe_setback(closed)
        if not runs_left(self._run, step):
            limit = step.options.max_runs
            return [f"{self._last_time(step)}, and has no runs left (max_runs={limit})"]
        return []

    def _last_time(self, step: Action) -> str:
        returns, board = self._run.past.get(step.name, NO_PAST).returns, self._run.board
        if not returns:
            return f"{step.name} has started"
        ids = [id for id in returns[-1].values if id]
        if not ids:
            return f"{step.name} {'returned None' if returns[-1].status == 'empty' else 'has run'}"
        made = listed(board.values[id].record["type"] for id in ids)
        state = board.retired.get(ids[0])
        return f"{step.name} returned {made}" + (f", now {state}" if state else "")

    def _missing(self, step: Action, need: Need) -> _Reason:
        makers = self._makers(need.keys)
        text = f"{step.name} needs {need}" + ", which no step makes" * (not makers)
        cure = f"a value for {need}" if is_name_key(need.keys[0]) else _a(str(need))
        return _Reason(text, makers, cure)

    def _unmet(self, step: Action, claim: Claim) -> Iterator[_Reason]:
        found, posters = self._verdict(claim), self._makers((flag_key(claim.name),))
        if found is None or found.get("holds") is claim.holds:
            return
        start = f"{step.name} needs {claim}"
        if error := found.get("error"):
            place = f" ({error['where']})" if error.get("where") else ""
            yield _Reason(f"{start}, which couldn't be evaluated: {error['message']}{place}")
            return
        values = [self._run.board.values[id].record for id in ids_in(found["inputs"])]
        cure = f"another {values[0].get('name') or values[0]['type']}" if values else None
        subject = f" for {listed(map(brief, values))}" if values else ""
        opposite = Claim(claim.name, not claim.holds)
        revisers = [
            other
            for other in self._blueprint.steps.values()
            if opposite in other.options.pre and other.options.max_runs > 1
        ]
        if revisers:  # A revision helps only if what the condition tests can be made again.
            revisers += self._makers(tuple(key for record in values for key in record["keys"]))
        if flag_key(claim.name) in self._reachable and not values:
            return
        yield _Reason(f"{start}, which is false{subject}", (*posters, *revisers), cure)

    def _makers(self, keys: tuple[str, ...]) -> tuple[Action, ...]:
        return tuple(step for key in keys for step in self._blueprint.producers.get(key, ()))

    def _verdict(self, claim: Claim) -> Data | None:
        try:
            return verdict(self._run, self._blueprint, claim.name)
        except Unevaluated:
            return None

    def _is_usable(self, step: Action) -> bool:
        verdicts = ((claim, self._verdict(claim)) for claim in step.options.pre)
        is_barred = any(
            found and found.get("holds") is not claim.holds for claim, found in verdicts
        )
        inputs = bind(step.call.needs, self._run.board)
        is_spent = inputs is not None and not has_news(self._run, step, inputs)
        return not (is_barred or is_spent or self._why_closed(step))

    def _unread_inputs(self) -> list[str]:
        given = (v for v in self._run.board.values.values() if v.step is None and v.order)
        unread = [
            v.record["type"] for v in given if self._blueprint.readers.keys().isdisjoint(v.keys)
        ]
        return [f"No step takes the {listed(unread)} that the run was given."] if unread else []

    def _advice(self) -> list[str]:
        # The deepest causes are the likeliest cures.
        cures = sorted(self._cures, key=lambda cure: -self._cures[cure])[:3]
        return [f"Give the run {listed(cures, 'or')}."] if cures else []


def _a(noun: str) -> str:
    return (
        f"an {noun}" if noun.lower().startswith(("a", "e", "i", "o", "un", "up")) else f"a {noun}"
    )
