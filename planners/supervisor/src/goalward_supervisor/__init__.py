"""The SUPERVISOR planner: a model chooses among the steps that keep a goal in reach."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Planner
from goalward_supervisor._choice import Assignment, Choice
from goalward_supervisor._planner import Supervisor

__all__ = ["Assignment", "Choice", "Supervisor"]


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    """Offer the planner, as any other package would."""
    return {"supervisor": Supervisor}
