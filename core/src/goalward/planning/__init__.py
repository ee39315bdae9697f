"""What a planner is written against."""

from goalward.planning._plan import Plan
from goalward.planning._problem import Operator, Problem

__all__ = ["Operator", "Plan", "Problem"]
