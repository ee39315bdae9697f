"""A run as a pattern sees it: what its steps have done, and what the pattern has noted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from goalward.planning import Decision, Entry, GiveUp, Outcome, Situation, Start, Wait


class Halt(Exception):
    """The pattern can't go on. The run is stuck or failed, and may be resumed."""


class Stage:
    """Whatever rests on a value that `resume` has replaced counts as never done."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.outline = situation, situation.outline
        self.blackboard = situation.blackboard
        self.left_out = {step.name for step in situation.left_out}
        memo, history = situation.memo or {}, situation.history
        self.notes: dict[str, Any] = memo.get("notes", {})
        self._given = [entry.id for entry in self.blackboard if entry.step is None]
        self._outdated = set[int](memo.get("outdated", ()))
        if (new := set(self._given).difference(memo.get("given", self._given))) and (
            outdated := self._outdated_by(new) - self._outdated
        ):
            self.notes, self._outdated = {}, self._outdated | outdated
        self.returns: dict[str, list[Outcome]] = {}
        for position, outcome in enumerate(history):
            if outcome.status in ("done", "empty") and position not in self._outdated:
                self.returns.setdefault(outcome.step, []).append(outcome)

    def holds(self, *claims: str) -> bool:
        """Whether they all hold. A condition that raises is never taken for a false one."""
        for claim in claims:
            if not self.situation.holds(claim):
                if error := self.situation.error_of(claim):
                    raise Halt(f"The condition {claim.split()[-1]} couldn't be tested: {error}")
                return False
        return True

    def halt_if_left_out(self, steps: Iterable[str]) -> None:
        """A pattern doesn't route around its steps."""
        for name in steps:
            if name in self.left_out:
                raise Halt(f"It doesn't go on without {name}.")

    def require(
        self, step: str, inputs: Sequence[object] = (), sees: Sequence[Entry] | None = None
    ) -> None:
        """Halt unless a step can start."""
        self.halt_if_left_out([step])
        self.holds(*self.outline.steps[step].pre * (not inputs))
        if obstacle := self.situation.obstacle(step, inputs, again=True, sees=sees):
            raise Halt(f"{step} is next, but {obstacle}.")

    def start(self, steps: Sequence[str], reason: str, **options: Any) -> Start:
        """Start steps, and keep the notes. The pattern itself decides when a step repeats."""
        return Start(steps, again=True, reason=reason, memo=self._memo(), **options)

    def wait(self, reason: str) -> Wait:
        """Wait for a step, and keep the notes."""
        return Wait(self._memo(), reason=reason)

    def _memo(self) -> dict[str, Any]:
        return {"given": self._given, "outdated": sorted(self._outdated), "notes": self.notes}

    def _outdated_by(self, new_inputs: set[str]) -> set[int]:
        fresh = {entry.id for entry in self.blackboard}
        renewed = {key for e in self.blackboard if e.id in new_inputs for key in e.keys}
        outdated, tainted = set[int](), set[str]()
        for position, outcome in enumerate(self.situation.history):
            if any(
                entry.id in tainted or (entry.id not in fresh and entry.keys & renewed)
                for entry in outcome.inputs
            ):
                outdated.add(position)
                tainted.update(entry.id for entry in outcome.results)
        return outdated


class Pattern(ABC):
    """A planner that works from a `Stage`, and gives up where that halts."""

    needs_goals: ClassVar[bool] = False

    async def decide(self, situation: Situation) -> Decision:
        """Say what happens next."""
        try:
            return self._next(Stage(situation))
        except Halt as halt:
            return GiveUp(str(halt))

    @abstractmethod
    def _next(self, stage: Stage) -> Decision: ...
