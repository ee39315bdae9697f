"""What workflows, activities and clients agree on. Histories hold it, so only add to it."""

from dataclasses import dataclass, field

from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from goalward.engines import Summary

TREE, RUN = "goalward.tree", "goalward.run"
PLAN, STEP, FETCH = "goalward.plan", "goalward.step", "goalward.fetch"
REFUSED, NOT_READY = "Refused", "NotReady"

AGENT = SearchAttributeKey.for_keyword("GoalwardAgent")
STATUS = SearchAttributeKey.for_keyword("GoalwardStatus")
CALLER = SearchAttributeKey.for_keyword("GoalwardCaller")
UPDATED = SearchAttributeKey.for_datetime("GoalwardUpdated")

# Temporal refuses a payload over 2 MiB, and ends a history at 50 MiB.
LARGEST_EVENT = 3 * 2**19
LARGEST_JOURNAL = 24 * 2**20


@dataclass
class Policy:
    """The settings that a tree keeps from its start."""

    heartbeat_timeout: float
    attempts: int
    history_events: int


@dataclass
class Task:
    """A job of a tree's, for an activity."""

    number: int
    title: str
    order: str


@dataclass
class Assignment:
    """News for a workflow of steps: tasks to start, and those to cut off."""

    tasks: list[Task] = field(default_factory=list)
    aborted: list[int] = field(default_factory=list)
    is_last: bool = False


@dataclass
class StepWorkflows:
    """The workflow that takes a run's next step, how many it has had, and where each step is."""

    current: dict[str, str] = field(default_factory=dict)
    given: dict[str, int] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)


def attributes_of(summary: Summary) -> TypedSearchAttributes:
    """What a list of workflows shows of a run."""
    return TypedSearchAttributes(
        [
            SearchAttributePair(AGENT, summary.agent[:200]),
            SearchAttributePair(STATUS, summary.status.value),
            SearchAttributePair(CALLER, summary.caller_key),
            SearchAttributePair(UPDATED, summary.updated_at),
        ]
    )
