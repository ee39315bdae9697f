"""The GOAP planner: the cheapest plan to the most valuable goal."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Planner
from goalward_goap._planner import Goap
from goalward_goap._search import solve

__all__ = ["Goap", "solve"]


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    """Offer the planner, as any other package would."""
    return {"goap": Goap}
