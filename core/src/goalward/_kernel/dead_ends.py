"""Says what a run is missing, and why each way to get it is closed."""

from collections.abc import Iterator
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Need
from goalward._declarations.options import Claim
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import flag_key, is_flag_key, is_name_key, label, name_key
from goalward._kernel.board import ids_in
from goalward._kernel.events import Data
from goalward._kernel.fold_steps import NO_PAST
from goalward._kernel.preconditions import Unevaluated, bind, has_news, runs_left, verdict
from goalward._kernel.state import Ended, RunState, Setup
from goalward._kernel.wording import SETBACKS, brief, listed

_MOST_LINES = 40
_DEEPEST_INDENT = 10
_CURES_TRIED = 8


class _Cure(NamedTuple):
    """An input that might help, in words and by key."""

    text: str
    key: str


class _Reason(NamedTuple):
    """A line of the account, and the steps whose own reasons go beneath it."""

    text: str
    because_of: tuple[Action, ...] = ()
    cure: _Cure | None = None
    keys: tuple[str, ...] = ()


def dead_end(run: RunState, setup: Setup, reason: str = "") -> tuple[str, list[Data]]:
    """Why a run can't reach its goals, in words and as data. `reason` is the planner's own."""
    inquiry = _Inquiry(run, setup, reason)
    return inquiry.account(), inquiry.causes()


def explain_dead_end(run: RunState, setup: Setup) -> str:
    """Why a run can't reach its goals, from the goals down to the causes."""
    return _Inquiry(run, setup, "").account()


def describe_setback(ended: Ended) -> list[str]:
    """What became of an attempt that has no result, in a line or, for a subagent, several."""
    error, step = ended.error or {}, ended.attempt.step
    first, *rest = f"{step} {SETBACKS[ended.status]}: {error['message']}".split("\n")
    place = f" ({error['where']})" if error.get("where") else ""
    return [first + place, *(f"  {line}" for line in rest)]


class _Inquiry:
    def __init__(self, run: RunState, setup: Setup, reason: str) -> None:
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        steps = self._blueprint.steps
        self._goals = [steps[goal] for goal in run.target.steps if goal in steps]
        self._reachable = reachable_keys(self._blueprint, self._usable(), run.board.fresh)
        self._cures: dict[_Cure, int] = {}
        self._examined: dict[str, Action] = {}
        self._reason = reason
        self._trail = self._trace()

    def account(self) -> str:
        goals, name = self._goals, self._blueprint.name
        aim = f"reach {listed((goal.name for goal in goals), 'or')}" if goals else "go on"
        lines = [
            "  " * min(depth, _DEEPEST_INDENT) + line
            for depth, _, reason in self._trail
            for line in reason.text.split("\n")
        ]
        if len(lines) > _MOST_LINES:
            half = _MOST_LINES // 2
            lines[half:-half] = [f"  … {len(lines) - 2 * half} more lines …"]
        headline = f"{name} can't {aim}. {self._reason}".strip()
        if self._suffices():
            return "\n".join([headline, *lines, *self._conflicts()])
        return "\n".join([headline, *lines, *self._unread_inputs(), *self._advice()])

    def causes(self) -> list[Data]:
        advised = [] if self._suffices() else self._advised()[0]
        causes = []
        for _, step, (text, because_of, cure, keys) in self._trail:
            cause: Data = {"step": step.name, "text": text, "is_root": not because_of}
            if keys and is_flag_key(keys[0]):
                cause |= {"condition": label(keys[0]), "is_root": True}
            elif keys:
                cause |= {"needs": list(keys), "makers": [maker.name for maker in because_of]}
            causes.append(cause | ({"cure": cure.key} if cure and cure in advised else {}))
        if causes and not any(cause["is_root"] for cause in causes):  # The needs form a circle.
            causes[-1]["is_root"] = True
        return causes

    def _trace(self) -> list[tuple[int, Action, _Reason]]:
        """Each reason with its depth and its step, from the goals down."""
        trail, goals = [], self._goals or list(self._blueprint.steps.values())
        pasts = {goal.name: self._run.past.get(goal.name, NO_PAST) for goal in goals}
        if self._reason and any(past.closed for past in pasts.values()):
            # Where one voter fails, say, those that have answered are no part of the cause.
            goals = [g for g in goals if pasts[g.name].closed or not pasts[g.name].returns]
        pending: list[tuple[int, Action, _Reason | None]] = [(1, g, None) for g in reversed(goals)]
        while pending:
            depth, step, reason = pending.pop()
            if reason:
                trail.append((depth, step, reason))
                self._cures |= {reason.cure: depth} if reason.cure else {}
                pending += [(depth + 1, other, None) for other in reversed(reason.because_of)]
            elif step.name not in self._examined:
                self._examined[step.name] = step
                pending += [(depth, step, each) for each in reversed(self._reasons(step))]
        return trail

    def _reasons(self, step: Action) -> list[_Reason]:
        if closed := self._why_closed(step):
            return [_Reason("\n".join(closed))]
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
        if self._reason:
            return self._held_back(step)
        return [_Reason(f"{step.name} could run, but the planner did not choose it")]

    def _held_back(self, step: Action) -> list[_Reason]:
        """What may have made the planner give up, though this step is ready."""
        steps, pasts = self._blueprint.steps, self._run.past
        text = f"{step.name} was not started" + " again" * bool(step.name in pasts)
        failed = tuple(s for name, s in steps.items() if pasts.get(name, NO_PAST).closed)
        guards = {claim.name for other in steps.values() for claim in other.options.pre}
        # A condition that guards no step is the planner's own, as a loop's `until` is.
        own = (name for name in self._blueprint.conditions if name not in guards)
        tested = [
            _Reason(f"{text}, and {name} {_outcome(found)}", keys=(flag_key(name),))
            for name in own
            if not failed and (found := self._verdict(Claim(name, True)))
        ]
        left_out = (s for name, s in steps.items() if name in self._setup.unavailable)
        return tested or [_Reason(text, (*failed, *left_out))]

    def _why_closed(self, step: Action) -> list[str]:
        if step.name in self._setup.unavailable:
            return [f"{step.name} is left out: {self._setup.unavailable[step.name]}"]
        if closed := self._run.past.get(step.name, NO_PAST).closed:
            return describe_setback(closed)
        if not runs_left(self._run, step):
            inputs = bind(step.call.needs, self._run.board)
            unread = " for its newer input" * bool(inputs and has_news(self._run, step, inputs))
            limit = f"max_runs={step.options.max_runs}"
            return [f"{self._last_time(step)}, and has no runs left{unread} ({limit})"]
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
        return _Reason(text, makers, _Cure(cure, need.keys[0]), need.keys)

    def _unmet(self, step: Action, claim: Claim) -> Iterator[_Reason]:
        found, posters = self._verdict(claim), self._makers((flag_key(claim.name),))
        if found is None or found.get("holds") is claim.holds:
            return
        start, about = f"{step.name} needs {claim}", (flag_key(claim.name),)
        if error := found.get("error"):
            place = f" ({error['where']})" if error.get("where") else ""
            text = f"{start}, which couldn't be evaluated: {error['message']}{place}"
            yield _Reason(text, keys=about)
            return
        values = [self._run.board.values[id].record for id in ids_in(found["inputs"])]
        keys = [name_key(r["name"]) if "name" in r else r["type"] for r in values]
        cure = _Cure(f"another {label(keys[0])}", keys[0]) if keys else None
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
        yield _Reason(f"{start}, which is false{subject}", (*posters, *revisers), cure, about)

    def _makers(self, keys: tuple[str, ...]) -> tuple[Action, ...]:
        return tuple(step for key in keys for step in self._blueprint.producers.get(key, ()))

    def _verdict(self, claim: Claim) -> Data | None:
        try:
            return verdict(self._run, self._blueprint, claim.name)
        except Unevaluated:
            return None

    def _usable(self, renewed: frozenset[str] = frozenset()) -> list[Action]:
        """The steps that could run, if there were new values for some keys."""
        return [
            step
            for name, step in self._blueprint.steps.items()
            if not self._why_closed(step)
            and not (renewed.isdisjoint(self._blueprint.reads[name]) and self._is_held_up(step))
        ]

    def _is_held_up(self, step: Action) -> bool:
        false = (flag_key(claim.name) for claim in step.options.pre if self._is_false(claim))
        posters = (self._blueprint.producers.get(key, ()) for key in false)
        if any(all(map(self._why_closed, each)) for each in posters):
            return True
        inputs = bind(step.call.needs, self._run.board)
        return inputs is not None and not has_news(self._run, step, inputs)

    def _suffices(self, *cures: _Cure) -> bool:
        """Whether a goal would be in reach with some inputs, if every step went every way."""
        given = frozenset(cure.key for cure in cures)
        usable = self._usable(given)
        keys = reachable_keys(self._blueprint, usable, [*self._run.board.fresh, *given])
        return any(g in usable and is_supplied(self._blueprint, g, keys) for g in self._goals)

    def _is_false(self, claim: Claim) -> bool:
        found = self._verdict(claim)
        return found is not None and found.get("holds") is not claim.holds

    def _conflicts(self) -> Iterator[str]:
        """Where each need could be met, but not all in one run."""
        steps = self._examined.values()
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
        cures, conjunction = self._advised()
        return [f"Give the run {listed((c.text for c in cures), conjunction)}."] if cures else []

    def _advised(self) -> tuple[list[_Cure], str]:
        """Only inputs that would be enough, those for the deepest causes first."""
        cures = sorted(self._cures, key=lambda cure: -self._cures[cure])[:_CURES_TRIED]
        if enough := [cure for cure in cures if self._suffices(cure)]:
            return enough[:3], "or"
        if not self._suffices(*cures):
            return [], ""
        for cure in cures[::-1]:
            rest = [other for other in cures if other != cure]
            cures = rest if self._suffices(*rest) else cures
        return cures, "and"


def _outcome(found: Data) -> str:
    return "couldn't be evaluated" if "error" in found else f"is {str(found['holds']).lower()}"


def _a(noun: str) -> str:
    return (
        f"an {noun}" if noun.lower().startswith(("a", "e", "i", "o", "un", "up")) else f"a {noun}"
    )
