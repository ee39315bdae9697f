"""Independent answers to one question, and a count."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from goalward import DefinitionError
from goalward.planning import Decision, Outcome, Outline
from goalward_patterns import _faults as faults
from goalward_patterns._frame import Frame
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._tally import Tally
from goalward_patterns._wiring import actions_of, gives_of, taken_singly
from goalward_patterns._words import counted, listed


@dataclass(frozen=True, kw_only=True)
class Voting(Pattern):
    """Starts the `voters` together, by default the steps that return the same type.

    Votes count as one where they are equal, or their `key` is. The answer with most `weights`
    behind it wins, and a tie goes to the earliest voter's. `decider` replaces that count: it gets
    every vote by its voter's name. At least `quorum` must answer, by default more than half.
    """

    voters: Sequence[str] | None = None
    key: Callable[[Any], object] | None = None
    weights: Mapping[str, float] | None = None
    quorum: int | None = None
    decider: Callable[[dict[str, Any]], Any] | None = None

    def __post_init__(self) -> None:
        faults.require_names("voters", self.voters)
        faults.require_function("key", self.key)
        faults.require_function("decider", self.decider)
        faults.require_count("quorum", self.quorum)
        weights = {} if self.weights is None else self.weights
        are_weights = isinstance(weights, Mapping) and all(
            isinstance(w, int | float) and isfinite(w) and w > 0 for w in weights.values()
        )
        faults.require(
            are_weights, "weights", weights, "a dict of voters' names to numbers above 0"
        )
        if self.decider and (self.key or self.weights):
            raise DefinitionError("decider= does its own counting. Remove key= and weights=.")

    def check(self, outline: Outline) -> Iterator[str]:
        """Too few voters, votes that can't be compared, and a quorum that can't be met."""
        if misnamed := list(faults.misnamed(outline, "voters", self.voters)):
            yield from misnamed
            return
        voters = self._voters(outline)
        if len(voters) < 2:
            found = f"only {voters[0]}" if voters else "none"
            yield (
                f"A vote needs two voters or more, and there is {found}. Give several steps one "
                "return type, or name them with Voting(voters=[…])."
            )
            return
        steps = [outline.steps[name] for name in voters]
        if not (vote := frozenset.intersection(*(step.gives for step in steps))):
            yield f"{listed(voters)} have no return type in common, so no votes can be counted."
        if self.voters is None and len(_largest_panels(outline)) > 1:
            yield "Several groups of steps could be the voters. Name them with Voting(voters=[…])."
        for step in (step for step in steps if vote & taken_singly(step)):
            yield f"The voter {step.name} takes the type that it votes with. Give votes their own."
        for name in (name for name in self.weights or () if name not in voters):
            yield f"weights= names {name}, which is not one of the voters: {listed(voters)}."
        if (self.quorum or 0) > len(voters):
            yield f"quorum={self.quorum} can't be met by {len(voters)} voters."

    def _voters(self, outline: Outline) -> list[str]:
        return list(_largest_panels(outline)[0] if self.voters is None else self.voters)

    def _next(self, stage: Stage) -> Decision:
        voters = self._voters(stage.outline)
        frame = Frame(stage, voters)
        votes = {n: stage.returns[n][-1] for n in voters if n in stage.returns}
        votes = {name: vote for name, vote in votes.items() if vote.status == "done"}
        if "counted" not in stage.notes:
            if decision := frame.prepare("the vote") or self._poll(stage, voters, votes):
                return decision
            # A voter that is slow, or is given another try, no longer counts.
            stage.notes["counted"] = list(votes)
        votes = {name: votes[name] for name in stage.notes["counted"]}
        absent = [f"{n} {_excuse(stage, n)}" for n in voters if n not in votes]
        outcome, result, reason = (self._decided if self.decider else self._won)(stage, votes)
        reason += f"; {listed(absent)}." if absent else "."
        rivals = [entry for entry in stage.blackboard if entry.step in voters]
        return frame.close(reason, outcome, result, rivals)

    def _poll(self, stage: Stage, voters: list[str], votes: dict[str, Outcome]) -> Decision | None:
        """Start the voters, or wait for them, until the outcome can't change."""
        situation, quorum = stage.situation, self.quorum or len(voters) // 2 + 1
        running = [name for name in stage.running if name in voters]
        sees = [entry for entry in stage.blackboard if entry.step not in voters]
        busy, seen = {*stage.returns, *stage.left_out, *running}, situation.seeing(sees)
        due = [n for n in voters if n not in busy and not seen.obstacle(n, again=True)]
        if len(votes) + len(running + due) < quorum:
            able = counted(len(votes) + len(running + due), "voter")
            raise Halt(f"The quorum is {quorum}, and only {able} of {len(voters)} can answer.")
        is_settled = not (running or due) or (
            not (self.decider or _all_are_needed(stage.outline, voters))
            and self._tally(voters, votes).is_safe_from(running + due)
        )
        if len(votes) >= quorum and is_settled:
            return None
        if due:
            return stage.start(due, f"{listed(due)} vote, each on its own", sees=sees)
        return stage.wait(f"{listed(running)} could yet change the outcome")

    def _tally(self, voters: list[str], votes: dict[str, Outcome]) -> Tally:
        answers = {n: self.key(v.value) if self.key else v.value for n, v in votes.items()}
        return Tally({name: (self.weights or {}).get(name, 1) for name in voters}, answers)

    def _won(self, stage: Stage, votes: dict[str, Outcome]) -> tuple[list[Any], Any, str]:
        tally = self._tally(self._voters(stage.outline), votes)
        winner = list(votes[tally.leader.voters[0]].results)
        return winner, winner[-1], str(tally)

    def _decided(self, stage: Stage, votes: dict[str, Outcome]) -> tuple[list[Any], Any, str]:
        assert self.decider
        values = {name: vote.value for name, vote in votes.items()}
        if (decided := self.decider(values)) is None:
            raise Halt(f"The decider made nothing of the votes of {listed(votes)}.")
        reason = f"From {counted(len(votes), 'vote')}, the decider made {decided!r:.60}"
        for vote in (vote for vote in votes.values() if vote.value == decided):
            return list(vote.results), vote.results[-1], reason
        first = next(iter(votes.values())).results[-1]
        kinds = {kind for name in votes for kind in stage.outline.steps[name].returns}
        is_record = any(cls.__name__ in kinds for cls in type(decided).__mro__)
        alike = tuple(int | float if isinstance(v, float) else type(v) for v in values.values())
        if not (is_record or isinstance(decided, alike)):
            raise DefinitionError(
                f"decider= returned {decided!r:.60}. It must return a {listed(sorted(kinds), 'or')}"
                ", as the voters do, or None."
            )
        is_bare = is_record and not first.name
        return [decided if is_bare else {first.name or first.type: decided}], decided, reason


def _all_are_needed(outline: Outline, voters: list[str]) -> bool:
    """Whether a later step takes the votes through `All`, and so can't start without each one."""
    votes = gives_of(outline, voters)
    return any(p.needs_all and p.keys & votes for s in outline.steps.values() for p in s.parameters)


def _largest_panels(outline: Outline) -> list[list[str]]:
    """The largest groups of steps that return one type."""
    steps = [outline.steps[name] for name in actions_of(outline)]
    counts = Counter(kind for step in steps for kind in step.returns)
    most = max(counts.values(), default=0)
    panels = (tuple(s.name for s in steps if kind in s.returns) for kind in counts)
    return [list(panel) for panel in dict.fromkeys(panels) if len(panel) == most] or [[]]


def _excuse(stage: Stage, voter: str) -> str:
    if voter in stage.left_out:
        return "could not vote"
    if stage.situation.inputs_for(voter) is None:
        return "lacked an input"
    returns = stage.returns.get(voter)
    return "abstained" if returns and returns[-1].status == "empty" else "was not counted"
