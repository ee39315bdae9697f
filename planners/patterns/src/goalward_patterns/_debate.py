"""Answers in rounds, and a judge."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from goalward.planning import Decision, Entry, Finish, Outline
from goalward_patterns import _faults as faults
from goalward_patterns._frame import Frame
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._wiring import actions_of, gathered, gives_of, in_order, taken_singly
from goalward_patterns._words import counted, listed


@dataclass(frozen=True, kw_only=True)
class Debate(Pattern):
    """The `debaters` answer together, round after round, and then the `judge` decides.

    Each takes the last round's answers through `All`. They agree when their answers are equal, or
    their `key` is. By default the debaters are the steps that gather the type that they return,
    the judge is the other step that gathers it, and `rounds` is the debaters' highest `max_runs`.
    """

    debaters: Sequence[str] | None = None
    judge: str | None = None
    rounds: int | None = None
    key: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        faults.require_names("debaters", self.debaters)
        faults.require_name("judge", self.judge)
        faults.require_count("rounds", self.rounds)
        faults.require_function("key", self.key)

    def check(self, outline: Outline) -> Iterator[str]:
        """Too few debaters, ones that can't hear each other or last the rounds, and no judge."""
        misnamed = [*faults.misnamed(outline, "debaters", self.debaters)]
        if misnamed := [*misnamed, *faults.misnamed(outline, "judge", [self.judge])]:
            yield from misnamed
            return
        debaters = self._debaters(outline)
        if len(debaters) < 2:
            yield (
                f"A debate needs two debaters or more, and has {len(debaters)}. A debater returns "
                "a type, and takes the last round's as `last: All[Answer] | None`."
            )
            return
        answers = gives_of(outline, debaters)
        kind = listed(outline.steps[debaters[0]].returns, "|")
        for step in (outline.steps[name] for name in debaters):
            hears = [p for p in step.parameters if p.gathers and p.keys & answers]
            if not hears or any(p.is_required for p in hears) or answers & taken_singly(step):
                yield (
                    f"The debater {step.name} must take the last round's answers, of which there "
                    f"are none at first, as `last: All[{kind}] | None` and in no other way."
                )
        rounds = self.rounds or max(self._rounds(outline), 2)
        yield from faults.short_of_runs(outline, debaters, rounds, "set Debate(rounds=…)")
        judges = self._judges(outline)
        if not judges:
            yield f"The debate has no judge. Add a goal or a step that takes All[{kind}]."
        elif judges[1:]:
            yield f"{listed(judges, 'or')} could be the judge. Name one with Debate(judge=…)."
        elif judges[0] in debaters:
            yield f"{judges[0]} can't be both a debater and the judge."
        elif answers.isdisjoint(gathered(outline.steps[judges[0]])):
            yield f"The judge {judges[0]} can't see the answers. Have it take All[{kind}]."

    def _debaters(self, outline: Outline) -> list[str]:
        if self.debaters is not None:
            return list(self.debaters)
        steps = (outline.steps[name] for name in actions_of(outline) if name != self.judge)
        return [step.name for step in steps if step.gives & gathered(step)]

    def _judges(self, outline: Outline) -> list[str]:
        if self.judge:
            return [self.judge]
        debaters = self._debaters(outline)
        answers, others = gives_of(outline, debaters), in_order(outline)
        return [n for n in others if n not in debaters and answers & gathered(outline.steps[n])]

    def _rounds(self, outline: Outline) -> int:
        return self.rounds or max(outline.steps[name].max_runs for name in self._debaters(outline))

    def _next(self, stage: Stage) -> Decision:
        outline = stage.outline
        debaters, [judge] = self._debaters(outline), self._judges(outline)
        frame = Frame(stage, [*debaters, judge])
        if preparing := frame.prepare("the debate"):
            return preparing
        if judge not in stage.returns and stage.situation.running:
            return stage.wait("a round ends when everyone has answered")
        past, rounds = min(len(stage.returns.get(n, ())) for n in debaters), self._rounds(outline)
        last = [stage.returns[name][past - 1] for name in debaters] if past else []
        # A value of the answers' type that the run already has stands in for a round 0.
        old = gives_of(outline, debaters) if past else frozenset()
        sees = [e for e in stage.blackboard if e.step not in debaters and old.isdisjoint(e.keys)]
        sees += (entry for answer in last for entry in answer.results)
        if self._agree([answer.value for answer in last]):
            reason = f"The debaters agreed in round {past} of {rounds}."
        elif past >= rounds:
            reason = f"The limit of {counted(rounds, 'round')} was reached with no agreement."
        else:
            due = [name for name in debaters if len(stage.returns.get(name, ())) == past]
            return _start(stage, due, f"round {past + 1} of {rounds}", sees)
        if judge not in stage.returns:
            return _start(stage, [judge], reason, sees)
        if stage.returns[judge][-1].status == "empty":
            raise Halt(f"{reason} The judge {judge} returned None.")
        reason += f" {judge} decided."
        return Finish(judge, reason=reason) if judge in outline.goals else frame.close(reason)

    def _agree(self, answers: list[Any]) -> bool:
        if not answers or any(answer is None for answer in answers):
            return False
        first, *rest = map(self.key, answers) if self.key else answers
        return all(other == first for other in rest)


def _start(stage: Stage, steps: list[str], reason: str, sees: list[Entry]) -> Decision:
    for name in steps:
        stage.require(name, sees=sees)
    return stage.start(steps, reason, sees=sees)
