"""For the tests of agents and plugins."""

from goalward.testing._clock import Clock
from goalward.testing._middleware import check_middleware
from goalward.testing._planners import check_planner
from goalward.testing._plans import assert_before, assert_exclusive, assert_plan
from goalward.testing._providers import check_provider
from goalward.testing._replays import assert_replays
from goalward.testing._scripted import ScriptedModel
from goalward.testing._tool_groups import check_tool_group

__all__ = [
    "Clock",
    "ScriptedModel",
    "assert_before",
    "assert_exclusive",
    "assert_plan",
    "assert_replays",
    "check_middleware",
    "check_planner",
    "check_provider",
    "check_tool_group",
]
