"""How far a batch has got, told in place of each item's own steps."""

from collections import Counter

from goalward._journal.view.parts import RunView, StepView

_LINES_FOR_A_BATCH = 10


def tally(batch: StepView) -> tuple[int, str]:
    """How many items have ended, and the count of each status in words."""
    counts = Counter(item.status for item in batch.children)
    ended, done = sum(item.is_over for item in batch.children), counts.pop("COMPLETED", 0)
    counts["to go"] = counts.pop("RUNNING", 0)
    others = (f", {n} {word.lower().replace('_', ' ')}" for word, n in sorted(counts.items()) if n)
    return ended, f"{done} of {batch.items} done{''.join(others)}"


def item_of(part: RunView | StepView) -> RunView | None:
    """The outermost item of a batch that a part is, or is within."""
    run, item = part if isinstance(part, RunView) else part.parent, None
    while step := run.parent:
        run, item = step.parent, run if step.items else item
    return item


class BatchLines:
    """For a pipe: a line as each tenth of a batch's items stops."""

    def __init__(self) -> None:
        self._stops: Counter[StepView] = Counter()

    def after_stop(self, batch: StepView) -> str | None:
        """The line for one more stop, if one is due."""
        self._stops[batch] += 1
        is_due = self._stops[batch] % max(1, batch.items // _LINES_FOR_A_BATCH) == 0
        return f"{batch.name}: {tally(batch)[1]}" if is_due else None
