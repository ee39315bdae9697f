"""The UTILITY planner: whichever step is worth most now, until none is worth its cost."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Planner
from goalward_utility._planner import Utility

__all__ = ["Utility"]


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    """Offer the planner, as any other package would."""
    return {"utility": Utility}
