"""Whether a step has been given something new by another."""

from collections.abc import Iterable

from goalward_patterns._stage import Halt, Stage
from goalward_patterns._words import listed


def has_news(stage: Stage, step: str) -> bool:
    """Entries compare by content, so a step that only repeats itself wakes nobody."""
    inputs = stage.situation.inputs_for(step)
    if inputs is None or not stage.holds(*stage.outline.steps[step].pre):
        return False
    if step not in stage.returns:
        return True
    last = stage.returns[step][-1]
    known = [(entry.type, entry.name, entry.data) for entry in (*last.inputs, *last.results)]
    if any((e.type, e.name, e.data) not in known for e in inputs if e.step != step):
        return True
    # Another's revision made its result stale, though without changing anything that it reads.
    present = {key for entry in stage.blackboard for key in entry.keys}
    return any(present.isdisjoint(entry.keys) for entry in last.results)


def halt_at_the_limit(stage: Stage, spent: Iterable[str]) -> None:
    """Steps that have news but no runs left have not come to rest."""
    if limits := [f"{name} (max_runs={stage.outline.steps[name].max_runs})" for name in spent]:
        raise Halt(f"The limit of {listed(limits)} was reached while there was still news.")
