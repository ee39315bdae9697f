"""The same steps, round after round."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import Any

from goalward import DefinitionError
from goalward.planning import Decision, Entry, Outline
from goalward_patterns import _faults as faults
from goalward_patterns._frame import Frame
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._wiring import (
    actions_of,
    gives_of,
    goal_conditions,
    name_in,
    reads_of,
    steps_by_key,
    taken_singly,
)
from goalward_patterns._words import counted, listed


@dataclass(frozen=True, kw_only=True)
class Loop(Pattern):
    """Runs `steps` in order, for at most `rounds`, `until` a condition holds.

    The defaults are every step but the goals, their highest `max_runs`, and the goal's `pre`.
    `best` is the type or name of a value that scores an attempt, as it is or by `key`. If the
    rounds run out, the goal gets the attempt that scored highest; without `best`, the run is stuck.
    """

    steps: Sequence[str] | None = None
    until: str | None = None
    rounds: int | None = None
    best: Any = None
    key: Callable[[Any], float] | None = None

    def __post_init__(self) -> None:
        faults.require_names("steps", self.steps)
        faults.require_name("until", self.until)
        faults.require_count("rounds", self.rounds)
        faults.require_function("key", self.key)
        if isinstance(self.best, type) and not (self.key or hasattr(self.best, "__float__")):
            raise DefinitionError(f"Say how a {self.best.__name__} scores: Loop(best=…, key=…).")
        if self.key and self.best is None:
            raise DefinitionError(
                "key= scores the value that best= names: Loop(best=Review, key=…)."
            )

    def check(self, outline: Outline) -> Iterator[str]:
        """Steps that can't last the rounds, and conditions or scores that they can't change."""
        if misnamed := list(faults.misnamed(outline, "steps", self.steps)):
            yield from misnamed
            return
        if not (members := self._members(outline)):
            yield "The loop has no step to repeat. Add an @action or a subagent."
            return
        cure = "leave it out of Loop(steps=[…]) to run it once"
        yield from faults.short_of_runs(outline, members, self._rounds(outline), cure)
        yield from faults.unfit_until(outline, self.until, members)
        if self.best is not None:
            yield from self._faults_of_best(outline, members)

    def _faults_of_best(self, outline: Outline, members: tuple[str, ...]) -> Iterator[str]:
        made = gives_of(outline, members)
        if made.isdisjoint(outline.keys(self.best)):
            name = getattr(self.best, "__name__", self.best)
            yield f"best= is {name}, which none of {listed(members)} returns."
        for step in (step for name, step in outline.steps.items() if name not in members):
            for claim in (claim for claim in step.pre if name_in(claim) in outline.flags):
                if made & reads_of(outline, claim) and claim not in self._until(outline):
                    yield (
                        f"{step.name} needs the flag {claim}, which would describe the last "
                        "attempt and not the best. Make it a @condition."
                    )

    def _members(self, outline: Outline) -> tuple[str, ...]:
        return actions_of(outline) if self.steps is None else tuple(self.steps)

    def _rounds(self, outline: Outline) -> int:
        return self.rounds or _most_runs(outline, self._members(outline))

    def _until(self, outline: Outline) -> list[str]:
        return [self.until] if self.until else goal_conditions(outline, self._members(outline))

    def _next(self, stage: Stage) -> Decision:
        members, notes = self._members(stage.outline), stage.notes
        frame = Frame(stage, members)
        if "ending" not in notes:
            if stage.situation.running:
                return stage.wait("one step at a time")
            if decision := (not notes and frame.prepare("the loop")) or self._go_on(stage, members):
                return decision
        attempt = _entries(stage, notes["best"]["ids"]) if "best" in notes else []
        asked_for = [entry for entry in attempt if entry.step in stage.outline.goals]
        return frame.close(
            notes["ending"], attempt, (asked_for or attempt)[-1] if attempt else None
        )

    def _go_on(self, stage: Stage, members: tuple[str, ...]) -> Decision | None:
        """Start the next step, or note why the loop is over."""
        outline, notes = stage.outline, stage.notes
        rounds, until = self._rounds(outline), self._until(outline)
        returned = _count_returns(stage, members)
        turn = notes.get("turn", 0) + (returned > notes.get("returned", returned))
        if "turn" in notes and turn > notes["turn"]:
            last = members[notes["turn"] % len(members)]
            if stage.returns[last][-1].status == "empty":
                _hide_old_results(stage, last, members)
        while True:
            past, position = divmod(turn, len(members))
            name = members[position]
            if turn and (not position or _would_revise(stage, name, members)):
                number = past + bool(position)
                if _is_tested(stage, until, members) and stage.holds(*until):
                    notes.pop("best", None)
                    notes["ending"] = f"In round {number} of {rounds}, {listed(until)} held."
                    return None
                self._keep_if_best(stage, members, number)
            if past == rounds:
                notes["ending"] = self._ran_out(stage, rounds, until)
                return None
            if stage.holds(*outline.steps[name].pre):
                stage.require(name)
                runs = len(stage.returns.get(name, ()))
                notes |= {"turn": turn, "returned": returned, "runs": runs}
                return stage.start([name], f"round {past + 1} of {rounds}")
            _hide_old_results(stage, name, members)
            turn += 1

    def _ran_out(self, stage: Stage, rounds: int, until: list[str]) -> str:
        limit = counted(rounds, "round")
        reason = f"It ran its {limit}."
        if until:
            reason = f"The limit of {limit} was reached before {listed(until)} held."
        if best := stage.notes.get("best"):
            return f"{reason} The best attempt is from round {best['round']}: {best['score']:g}."
        if self.best is not None:
            raise Halt(f"{reason} No attempt has a score.")
        if until:
            raise Halt(reason)
        return reason

    def _keep_if_best(self, stage: Stage, members: tuple[str, ...], number: int) -> None:
        """An attempt is the newest value of each kind that the loop makes, the scored one last."""
        if self.best is None or (value := stage.situation.get(self.best)) is None:
            return
        score = self.key(value) if self.key else value
        if not hasattr(score, "__float__") or not isfinite(score):
            raise DefinitionError(f"The score came to {score!r:.60}. Have key= return a number.")
        made, keys = gives_of(stage.outline, members), stage.outline.keys(self.best)
        newest = {e.name or e.type: e for e in stage.blackboard if not made.isdisjoint(e.keys)}
        scored = [entry for entry in stage.blackboard if not keys.isdisjoint(entry.keys)][-1]
        ids = [e.id for e in stage.blackboard if newest.get(e.name or e.type) is e is not scored]
        best = stage.notes.get("best")
        if (
            not best
            or score > best["score"]
            or (best["ids"][-1], best["round"]) == (scored.id, number)
        ):
            stage.notes["best"] = {"score": float(score), "round": number, "ids": [*ids, scored.id]}


def _is_tested(stage: Stage, until: list[str], members: tuple[str, ...]) -> bool:
    """A flag is false at first, which says nothing until a step that bears on it has run."""
    given = gives_of(stage.outline, (name for name in members if name in stage.returns))
    flags = (claim for claim in until if name_in(claim) in stage.outline.flags)
    return bool(until) and all(given & reads_of(stage.outline, flag) for flag in flags)


def _hide_old_results(stage: Stage, name: str, members: tuple[str, ...]) -> None:
    """What a step said of an earlier attempt must not stand in for its silence on this one."""
    if not _would_revise(stage, name, members):
        reads, board = stage.outline.steps[name].reads, stage.blackboard
        renewed = max((at for at, e in enumerate(board) if e.keys & reads), default=0)
        stage.hide(entry.id for entry in board[:renewed] if entry.step == name)


def _would_revise(stage: Stage, name: str, members: tuple[str, ...]) -> bool:
    """Whether a step is about to replace a value that it derives from."""
    revised = _revised_by(stage.outline, members)[name]
    return bool(revised) and any(entry.keys & revised for entry in stage.blackboard)


@lru_cache(maxsize=256)
def _revised_by(outline: Outline, members: tuple[str, ...]) -> dict[str, frozenset[str]]:
    """For each step of the loop, the keys that it both gives and derives from."""
    steps, sources = outline.steps, dict[str, frozenset[str]]()
    givers, is_settled = steps_by_key(outline, "gives"), False
    while not is_settled:
        is_settled = True
        for name in members:
            own = taken_singly(steps[name])
            behind = own.union(*(sources.get(n, ()) for key in own for n in givers.get(key, ())))
            is_settled &= sources.get(name) == behind
            sources[name] = behind
    return {name: sources[name] & steps[name].gives for name in members}


@lru_cache(maxsize=256)
def _most_runs(outline: Outline, members: tuple[str, ...]) -> int:
    return max(outline.steps[name].max_runs for name in members)


def _count_returns(stage: Stage, members: tuple[str, ...]) -> int:
    """How often the loop's steps have returned. Only the one last started can have done so anew."""
    notes = stage.notes
    if "runs" not in notes:
        return sum(len(stage.returns.get(name, ())) for name in members)
    returned: int = notes["returned"] - notes["runs"]
    return returned + len(stage.returns.get(members[notes["turn"] % len(members)], ()))


def _entries(stage: Stage, ids: list[str]) -> list[Entry]:
    past = (e for ended in stage.situation.history for e in (*ended.inputs, *ended.results))
    known = {entry.id: entry for entry in (*past, *stage.blackboard)}
    return [known[id] for id in ids]
