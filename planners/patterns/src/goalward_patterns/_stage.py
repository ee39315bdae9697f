"""A run as a pattern sees it: what its steps have done, and what the pattern has noted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from goalward.planning import Decision, Entry, GiveUp, Outcome, Situation, Start, Wait
from goalward_patterns._wiring import downstream, name_in


class Halt(Exception):
    """The pattern can't go on. The run is stuck or failed, and may be resumed."""


class Stage:
    """Whatever rests on a value that `resume` has replaced counts as never done.

    `situation` and `blackboard` leave out the values that are hidden, and no step is given those.
    """

    def __init__(self, situation: Situation) -> None:
        self.situation, self.outline = situation, situation.outline
        self.left_out = {step.name for step in situation.left_out}
        memo = situation.memo or {}
        self.notes: dict[str, Any] = memo.get("notes", {})
        self.passed: dict[str, int] = memo.get("passed", {})
        """For some lists of steps, how many at the start are known to have returned."""
        self._undone = situation.undone
        if self._undone != memo.get("undone", 0):  # Its place in the pattern has been undone too.
            self.notes, self.passed = {}, {}
        self.upset: list[str] = []
        """The running steps that such a replacement has overtaken."""
        self._given = [entry.id for entry in situation.given]
        self._outdated, self._hidden = set[int](memo.get("outdated", ())), set[str]()
        self._notice_replacements(memo.get("given", self._given))
        self.hide(memo.get("hidden", ()))
        self.returns = self._returns_that_stand() if self._outdated else situation.returns

    @cached_property
    def blackboard(self) -> Sequence[Entry]:
        """It is copied only for the decisions that look at it."""
        return self.situation.blackboard

    @property
    def running(self) -> list[str]:
        """The name of the step of each attempt that is under way."""
        return [step.name for step in self.situation.running]

    def yet_to_return(self, steps: Sequence[str], label: str) -> Iterator[int]:
        """The positions of those that have not. `label` names the list in the memo."""
        first = self.passed.get(label, 0)
        while first < len(steps) and steps[first] in self.returns:
            first = self.passed[label] = first + 1
        return (at for at in range(first, len(steps)) if steps[at] not in self.returns)

    def hide(self, ids: Iterable[str]) -> None:
        """Keep some values from all later conditions and steps."""
        if (wanted := set(ids)) and (new := wanted.intersection(e.id for e in self.blackboard)):
            self._hidden |= new
            self.blackboard = [entry for entry in self.blackboard if entry.id not in new]
            self.situation = self.situation.seeing(self.blackboard)

    def holds(self, *claims: str) -> bool:
        """Whether they all hold. A condition that raises is never taken for a false one."""
        for claim in claims:
            if not self.situation.holds(claim):
                if error := self.situation.error_of(claim):
                    raise Halt(f"The condition {name_in(claim)} couldn't be tested: {error}")
                return False
        return True

    def halt_if_left_out(self, steps: Iterable[str]) -> None:
        """A pattern doesn't route around its steps."""
        for name in steps:
            if name in self.left_out:
                raise Halt(f"It doesn't go on without {name}.")

    def require(self, step: str, sees: Sequence[Entry] | None = None) -> None:
        """Halt unless a step can start."""
        self.halt_if_left_out([step])
        self.holds(*self.outline.steps[step].pre)  # It halts if one of them raised.
        seen = self.situation if sees is None else self.situation.seeing(sees)
        if obstacle := seen.obstacle(step, again=True):
            raise Halt(f"{step} is next, but {obstacle}.")

    def start(self, steps: Sequence[str], reason: str, **options: Any) -> Start:
        """Start steps, and keep the notes. The pattern itself decides when a step repeats."""
        if options.get("sees") is None and self._hidden:
            options["sees"] = self.blackboard
        return Start(steps, again=True, reason=reason, memo=self._memo(), **options)

    def wait(self, reason: str) -> Wait:
        """Wait for a step, and keep the notes."""
        return Wait(self._memo(), reason=reason)

    def _memo(self) -> dict[str, Any]:
        past: dict[str, Any] = {"outdated": sorted(self._outdated), "hidden": sorted(self._hidden)}
        past |= {"passed": self.passed} if self.passed else {}
        return {"given": self._given, "notes": self.notes, "undone": self._undone, **past}

    def _returns_that_stand(self) -> Mapping[str, Sequence[Outcome]]:
        returns: dict[str, list[Outcome]] = {}
        for position, outcome in enumerate(self.situation.history):
            if outcome.status in ("done", "empty") and position not in self._outdated:
                returns.setdefault(outcome.step, []).append(outcome)
        return returns

    def _notice_replacements(self, given_before: list[str]) -> None:
        new = [entry for entry in self.situation.given if entry.id not in given_before]
        if not new:
            return
        history, fresh = self.situation.history, {entry.id for entry in self.blackboard}
        keys = frozenset[str]().union(*(entry.keys for entry in new))
        known = (entry for outcome in history for entry in (*outcome.inputs, *outcome.results))
        if fresh.issuperset(given_before) and all(e.id in fresh for e in known if e.keys & keys):
            return  # They only fill gaps.
        readers = {name for name, step in self.outline.steps.items() if step.reads & keys}
        overtaken = downstream(self.outline, readers) | readers
        outdated = [at for at, outcome in enumerate(history) if outcome.step in overtaken]
        self.notes, self.passed, self._outdated = {}, {}, self._outdated.union(outdated)
        self.upset = sorted(overtaken.intersection(self.running))
        self.hide(entry.id for position in outdated for entry in history[position].results)


class Pattern(ABC):
    """A planner that works from a `Stage`, and gives up where that halts."""

    needs_goals: ClassVar[bool] = False

    async def decide(self, situation: Situation) -> Decision:
        """Say what happens next."""
        try:
            if (stage := Stage(situation)).upset:
                return stage.start([], "an input has been replaced", stop=stage.upset)
            return self._next(stage)
        except Halt as halt:
            return GiveUp(str(halt))

    @abstractmethod
    def _next(self, stage: Stage) -> Decision: ...
