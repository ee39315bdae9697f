"""Orchestration patterns. Each is a planner, so its steps may be actions or subagents."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Planner
from goalward_patterns._bdi import Bdi
from goalward_patterns._blackboard import Blackboard
from goalward_patterns._conditional import Conditional
from goalward_patterns._debate import Debate
from goalward_patterns._loop import Loop
from goalward_patterns._p2p import P2p
from goalward_patterns._parallel import Parallel
from goalward_patterns._sequence import Sequence
from goalward_patterns._voting import Voting

__all__ = [
    "Bdi",
    "Blackboard",
    "Conditional",
    "Debate",
    "Loop",
    "P2p",
    "Parallel",
    "Sequence",
    "Voting",
]


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    """Offer the planners, as any other package would."""
    return {
        "sequence": Sequence,
        "parallel": Parallel,
        "loop": Loop,
        "conditional": Conditional,
        "voting": Voting,
        "debate": Debate,
        "bdi": Bdi,
        "blackboard": Blackboard,
        "p2p": P2p,
    }
