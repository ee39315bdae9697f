"""Typed agents. The model thinks inside a step; an algorithm chooses the steps."""

from goalward._analysis.exports import Export
from goalward._analysis.measuring.stats import StepStats
from goalward._analysis.measuring.tuning import PlanChange, Tuning
from goalward._declarations.agents import Agent, Each, Subagent, agent
from goalward._declarations.batch import Batch
from goalward._declarations.decorators import action, condition, goal, tool
from goalward._declarations.errors import (
    Blocked,
    Conflict,
    DefinitionError,
    GoalwardError,
    InvalidAnswer,
    NoPlan,
    NotFound,
    QuestionClosed,
    RunNotFinished,
    SearchLimit,
    SubagentFailed,
    ToolFailed,
    Unavailable,
)
from goalward._declarations.handovers import RunSubagent, WaitFor
from goalward._declarations.interfaces import Ai, Context
from goalward._declarations.vocabulary import (
    All,
    Budget,
    Named,
    PlannerType,
    Provided,
    Retry,
    Some,
    Status,
    UserInput,
)
from goalward._execution.snapshot import Question, Run
from goalward._journal.events import Event
from goalward._platform.blocking import run
from goalward._platform.platform import Platform
from goalward._registry.hooks import hookimpl
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup
from goalward._tools.middleware import ModelRequest, ToolRequest
from goalward._tools.results import ToolResult
from goalward.planning import Plan

__all__ = [
    "Agent",
    "Ai",
    "All",
    "Batch",
    "Blocked",
    "Budget",
    "Conflict",
    "Context",
    "DefinitionError",
    "Each",
    "Event",
    "Export",
    "GoalwardError",
    "InvalidAnswer",
    "ModelRequest",
    "Named",
    "NoPlan",
    "NotFound",
    "Plan",
    "PlanChange",
    "PlannerType",
    "Platform",
    "Provided",
    "Question",
    "QuestionClosed",
    "Retry",
    "Run",
    "RunNotFinished",
    "RunSubagent",
    "SearchLimit",
    "Settings",
    "Some",
    "Status",
    "StepStats",
    "Subagent",
    "SubagentFailed",
    "ToolFailed",
    "ToolGroup",
    "ToolRequest",
    "ToolResult",
    "Tuning",
    "Unavailable",
    "UserInput",
    "WaitFor",
    "action",
    "agent",
    "condition",
    "goal",
    "hookimpl",
    "run",
    "tool",
]
