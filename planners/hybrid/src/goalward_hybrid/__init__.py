"""The HYBRID planner: whichever step is worth most now, while a goal stays in reach."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Planner
from goalward_hybrid._planner import Hybrid

__all__ = ["Hybrid"]


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    """Offer the planner, as any other package would."""
    return {"hybrid": Hybrid}
