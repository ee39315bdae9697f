"""What a planner is written against."""

from goalward._declarations.outline import Outline, Parameter, Signature
from goalward.planning._decisions import Decision, Finish, GiveUp, Start, Wait
from goalward.planning._entry import Entry
from goalward.planning._finding import find_plan
from goalward.planning._gathering import with_gathering
from goalward.planning._plan import Plan
from goalward.planning._problem import Operator, Problem
from goalward.planning._situation import Outcome, Planner, Situation, Step

__all__ = [
    "Decision",
    "Entry",
    "Finish",
    "GiveUp",
    "Operator",
    "Outcome",
    "Outline",
    "Parameter",
    "Plan",
    "Planner",
    "Problem",
    "Signature",
    "Situation",
    "Start",
    "Step",
    "Wait",
    "find_plan",
    "with_gathering",
]
