"""A planner for the contract suites, which can't count on any being installed."""

from dataclasses import dataclass

from goalward.planning import Decision, Finish, Situation, Start


@dataclass
class Follower:
    """Starts the given steps one by one, so that the kernel judges each."""

    steps: list[str]
    needs_goals = True

    async def decide(self, situation: Situation) -> Decision:
        left = self.steps[len(situation.history) :]
        return Start(left[:1]) if left else Finish()
