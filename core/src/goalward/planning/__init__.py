"""What a planner is written against."""

from goalward.planning._decisions import Decision, Finish, GiveUp, Start, Wait
from goalward.planning._plan import Plan
from goalward.planning._problem import Operator, Problem
from goalward.planning._situation import Entry, Outcome, Planner, Situation, Step

__all__ = [
    "Decision",
    "Entry",
    "Finish",
    "GiveUp",
    "Operator",
    "Outcome",
    "Plan",
    "Planner",
    "Problem",
    "Situation",
    "Start",
    "Step",
    "Wait",
]
