"""The views of the runs that the page has lately asked about."""

from goalward import Platform
from goalward.views import RunView, TreeView

_KEPT = 64


def root_of(id: str) -> str:
    """The id of the root run that a subagent or a question belongs to."""
    return id.partition("~")[0]


def lineage(run: RunView) -> list[RunView]:
    """A run, and then each above it."""
    return [run, *lineage(run.parent.parent)] if run.parent else [run]


class Trees:
    """Each view is given only the events that it lacks, so a large batch is read once."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._kept: dict[str, TreeView] = {}

    async def of(self, id: str) -> TreeView:
        """The tree that has a run or a question, as it stands."""
        run = await self._platform.get(root_of(id))
        tree = self._kept.pop(run.id, None)
        events = run.events_after(tree.last.seq - 1) if tree else []
        if tree and events and events[0].at == tree.last.at:
            for event in events[1:]:
                tree.add(event)
        else:  # It is new here, or has been pruned and its id used again.
            tree = TreeView(run.events)
        self._kept[run.id] = tree
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return tree
