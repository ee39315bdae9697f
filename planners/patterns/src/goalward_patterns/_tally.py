"""Counts votes. Answers are compared with `==`, as models and lists have no hash."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from goalward_patterns._words import listed


class Side(NamedTuple):
    """An answer, and the voters who gave it."""

    answer: object
    voters: list[str]


class Tally:
    """`weights` has every voter, in the order that breaks ties."""

    def __init__(self, weights: Mapping[str, float], answers: Mapping[str, object]) -> None:
        self._weights = weights
        self._ranks = {voter: rank for rank, voter in enumerate(weights)}
        sides: list[Side] = []
        for voter in (voter for voter in weights if voter in answers):
            if side := next((side for side in sides if side.answer == answers[voter]), None):
                side.voters.append(voter)
            else:
                sides.append(Side(answers[voter], [voter]))
        self._sides = sorted(sides, key=lambda side: self._standing(side.voters), reverse=True)

    @property
    def leader(self) -> Side:
        """The side that would win now."""
        return self._sides[0]

    def is_safe_from(self, pending: list[str]) -> bool:
        """Whether the leader wins even if all the others join one rival, or make a new one."""
        if not self._sides:
            return False
        rivals = [[], *(side.voters for side in self._sides[1:])]
        lead = self._standing(self.leader.voters)
        return all(self._standing(rival + pending) < lead for rival in rivals if rival or pending)

    def __str__(self) -> str:
        sides = (
            f"{self._weight(side.voters):g} for {side.answer!r:.60} ({listed(side.voters)})"
            for side in self._sides
        )
        weights = [self._weight(side.voters) for side in self._sides[:2]]
        is_tied = len(weights) == 2 and weights[0] == weights[1]
        tie = f"; the tie goes to the answer of {self.leader.voters[0]}" * is_tied
        return f"The vote is {', '.join(sides)}{tie}"

    def _weight(self, voters: Iterable[str]) -> float:
        return round(sum(self._weights[voter] for voter in voters), 9)

    def _standing(self, voters: list[str]) -> tuple[float, int]:
        return self._weight(voters), -min(self._ranks[voter] for voter in voters)
