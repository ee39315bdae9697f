"""How two runs differ in their inputs, plans, values and ends."""

from collections.abc import Iterator
from itertools import zip_longest

from goalward._journal.wording import listed
from goalward._kernel.state import RunState
from goalward._platform.replay.contrasts import contrast_endings, contrast_records, outcome, title
from goalward._platform.replay.recording import Recording
from goalward.planning import Plan


def compare(first: Recording, second: Recording) -> list[str]:
    """A line for each difference, from the first run to the second. Timing is no difference."""
    return list(_Comparison(first, second).of_runs(first.root, second.root))


class _Comparison:
    def __init__(self, first: Recording, second: Recording) -> None:
        self._first, self._second = first, second

    def of_runs(self, old: RunState, new: RunState) -> Iterator[str]:
        name = " > ".join(old.path)
        if old.path[-1] != new.path[-1]:
            yield f"agent: {name} → {' > '.join(new.path)}"
        if old.planner != new.planner:
            yield f"{name}: planner: {old.planner} → {new.planner}"
        yield from (
            f"{name}: input {line}" for line in contrast_records(_inputs(old), _inputs(new))
        )
        for number, plans in enumerate(
            zip_longest(_plans(self._first, old), _plans(self._second, new)), 1
        ):
            if plans[0] != plans[1]:
                yield f"{name}: plan {number}: [{plans[0] or 'none'}] → [{plans[1] or 'none'}]"
                break
        both = [(self._first, old), (self._second, new)]
        for attempt in dict.fromkeys(
            a for each, run in both for id, a in each.endings if id == run.id
        ):
            yield from self._of_attempts(old, new, attempt)
        if not old.parent and [*old.undone.values()] != [*new.undone.values()]:
            was, now = (listed(run.undone.values()) or "nothing" for run in (old, new))
            yield f"{name}: undone: {was} → {now}"
        if old.status is not new.status:
            yield f"{name}: {old.status} → {new.status}"

    def _of_attempts(self, old: RunState, new: RunState, attempt: str) -> Iterator[str]:
        before, after = (
            self._first.endings.get((old.id, attempt)),
            self._second.endings.get((new.id, attempt)),
        )
        olds, news = _children(self._first, old, attempt), _children(self._second, new, attempt)
        for earlier, later in zip(olds, news, strict=False):
            yield from self.of_runs(earlier, later)
        name = title(old.path, attempt)
        if before is not None and after is not None and len(olds) != len(news):
            yield f"{name}: subagents: {len(olds)} → {len(news)}"
        if before and after:
            yield from (f"{name}: {line}" for line in contrast_endings(before[-1], after[-1]))
        elif before or after or (before is None) != (after is None):
            ends = (
                "not run" if e is None else outcome(e[-1]) if e else "unfinished"
                for e in (before, after)
            )
            yield f"{name}: {' → '.join(ends)}"


def _inputs(run: RunState) -> list[object]:
    return [value.record for value in run.board.values.values() if value.order and not value.step]


def _plans(recording: Recording, run: RunState) -> list[Plan]:
    decisions = (e.data for e in recording.events if e.run_id == run.id and e.kind == "decided")
    return [Plan.from_dict(data["plan"]) for data in decisions if "plan" in data]


def _children(recording: Recording, run: RunState, attempt: str) -> list[RunState]:
    children = (recording.tree.runs[id] for id in run.children)
    return [child for child in children if child.parent and child.parent["scope"] == attempt]
