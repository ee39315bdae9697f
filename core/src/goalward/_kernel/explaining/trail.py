"""Follows a dead end from the goals down, to why each way to them is closed."""

from collections.abc import Iterator
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Need
from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key, name_key
from goalward._journal.payloads import ConditionEvaluated
from goalward._journal.wording import brief, listed
from goalward._kernel.attempts import NO_PAST
from goalward._kernel.board import ids_in
from goalward._kernel.explaining.prospects import Prospects
from goalward._kernel.preconditions import bind, has_news
from goalward._kernel.state import RunState, Setup


class _Reason(NamedTuple):
    """A line of the account, and the steps whose own reasons go beneath it.

    One that `is_passing` would pass if those steps ran, and so is a cause only if they can't.
    """

    text: str
    because_of: tuple[Action, ...] = ()
    cure: str | None = None
    keys: tuple[str, ...] = ()
    is_passing: bool = False


class Trail:
    """`reasons` has each reason with its depth and its step. `cures` has each key's least depth."""

    def __init__(
        self, run: RunState, setup: Setup, prospects: Prospects, reason: str, *, has_no_plan: bool
    ) -> None:
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        self._prospects, self._reason = prospects, reason
        self.cures: dict[str, int] = {}
        self.examined: dict[str, Action] = {}
        self._has_no_plan = has_no_plan
        self.reasons = _without_passing(self._trace()) if has_no_plan else self._trace()

    def _trace(self) -> list[tuple[int, Action, _Reason]]:
        trail, goals = [], self._prospects.goals or list(self._blueprint.steps.values())
        pasts = {goal.name: self._run.past.get(goal.name, NO_PAST) for goal in goals}
        if self._reason and any(past.closed for past in pasts.values()):
            # Where one voter fails, say, those that have answered are no part of the cause.
            goals = [g for g in goals if pasts[g.name].closed or not pasts[g.name].returns]
        pending: list[tuple[int, Action, _Reason | None]] = [(1, g, None) for g in reversed(goals)]
        while pending:
            depth, step, reason = pending.pop()
            if reason:
                trail.append((depth, step, reason))
                if reason.cure:
                    self.cures[reason.cure] = min(depth, self.cures.get(reason.cure, depth))
                pending += [(depth + 1, other, None) for other in reversed(reason.because_of)]
            elif step.name not in self.examined:
                self.examined[step.name] = step
                pending += [(depth, step, each) for each in reversed(self._reasons_of(step))]
        return trail

    def _reasons_of(self, step: Action) -> list[_Reason]:
        if closed := self._prospects.why_closed(step):
            return [_Reason("\n".join(closed), self._users_of_commitments(step))]
        if gaps := self._prospects.gaps.get(step.name):
            return [self._incomplete(step, gaps)]
        needs = {need.keys: need for need in self._blueprint.needs_of(step) if need.required}
        missing = [need for need in needs.values() if not self._run.board.matching(need.keys)]
        hopeless = [need for need in missing if self._prospects.reachable.isdisjoint(need.keys)]
        unmet = [reason for claim in step.options.pre for reason in self._unmet(step, claim)]
        if hopeless or unmet or missing:
            shown = hopeless if hopeless or unmet else missing
            return [self._missing(step, need) for need in shown] + unmet
        inputs = bind(step.call.needs, self._run.board) or {}
        if not has_news(self._run, step, inputs):
            return [
                _Reason(
                    f"{self._prospects.last_time(step)}, and has no newer input to run again on"
                )
            ]
        if self._has_no_plan:
            return []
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
            if not failed and (found := self._prospects.verdict(Claim(name, True)))
        ]
        left_out = (s for name, s in steps.items() if name in self._setup.unavailable)
        return tested or [_Reason(text, (*failed, *left_out))]

    def _users_of_commitments(self, step: Action) -> tuple[Action, ...]:
        """Beneath a barred goal go the steps that could have taken a committed result to it."""
        if step.name not in self._prospects.barred or step not in self._prospects.goals:
            return ()
        blueprint = self._blueprint
        later = {name for each in self._run.commitments for name in blueprint.downstream(each)}
        users = (blueprint.steps[name] for name in blueprint.steps if name in later)
        return (
            *(each for each in users if self._run.past.get(each.name) and each is not step),
            *self._makers(tuple(sorted(blueprint.reads[step.name]))),
        )

    def _incomplete(self, step: Action, gaps: list[tuple[Need, Action]]) -> _Reason:
        need, producers = gaps[0][0], tuple(producer for _, producer in gaps)
        text = (
            f"{step.name} needs every {need}, and has none from {listed(p.name for p in producers)}"
            f" (with Some[{need}], it would take what there is)"
        )
        return _Reason(text, producers)

    def _missing(self, step: Action, need: Need) -> _Reason:
        makers = self._makers(need.keys)
        # A step that only revises the value can't be why there is none.
        makers = tuple(maker for maker in makers if not _requires(maker, need)) or makers
        text = f"{step.name} needs {need}" + ", which no step makes" * (not makers)
        is_passing = not self._prospects.reachable.isdisjoint(need.keys)
        return _Reason(text, makers, need.keys[0], need.keys, is_passing)

    def _unmet(self, step: Action, claim: Claim) -> Iterator[_Reason]:
        found, posters = self._prospects.verdict(claim), self._prospects.posters(claim)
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
        cure = keys[0] if keys else None
        subject = f" for {listed(map(brief, values))}" if values else ""
        revisers = [
            other
            for other in self._blueprint.steps.values()
            if claim.opposite in other.options.pre and other.options.max_runs > 1
        ]
        if revisers:  # A revision helps only if what the condition tests can be made again.
            revisers += self._makers(tuple(key for record in values for key in record["keys"]))
        is_passing = not values and any(not self._prospects.why_closed(s) for s in posters)
        if is_passing and not self._has_no_plan:
            return
        subject += f": {found['otherwise']}" if "otherwise" in found else ""
        yield _Reason(
            f"{start}, which is false{subject}", (*posters, *revisers), cure, about, is_passing
        )

    def _makers(self, keys: tuple[str, ...]) -> tuple[Action, ...]:
        return tuple(step for key in keys for step in self._blueprint.producers.get(key, ()))


def _without_passing(
    trail: list[tuple[int, Action, _Reason]],
) -> list[tuple[int, Action, _Reason]]:
    """The trail, less the lines that lead only to steps that could run."""
    kept: list[tuple[int, Action, _Reason]] = []
    for depth, step, reason in reversed(trail):
        if not reason.is_passing or (kept and kept[-1][0] > depth):
            kept.append((depth, step, reason))
    return kept[::-1]


def _requires(step: Action, need: Need) -> bool:
    return any(own.required and own.keys == need.keys for own in step.call.needs)


def _outcome(found: ConditionEvaluated) -> str:
    return "couldn't be evaluated" if "error" in found else f"is {str(found['holds']).lower()}"
