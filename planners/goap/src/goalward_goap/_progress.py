"""Which steps of a plan have nothing left to wait for."""

from collections.abc import Iterable

from goalward.planning import Plan, Situation


def due_steps(plan: Plan, situation: Situation, followed: list[str]) -> list[str] | None:
    """As many of the steps that are due as there are slots for; `None` once the plan is done."""
    names = plan.actions
    # Mostly the steps end in the plan's order, and then only its rest has to be looked at.
    first = len(followed) if followed == names[: len(followed)] else 0
    running = situation.running
    if first == len(followed) < len(names) and not running and _holds_up_the_rest(plan, first):
        return [names[first]]
    ended = set() if first == len(followed) else _positions(names, 0, followed, set())
    if first + len(ended) == len(names):
        return None
    begun = set(ended)
    if running:
        _positions(names, first, (step.name for step in running), begun)
    last = max(ended) if ended else first - 1
    due = []
    for position, after in enumerate(plan.after[first:], first):
        if (after and after[-1] > last) or position in begun:
            continue
        if not ended or all(earlier in ended for earlier in after):
            # Left to wait in the run's queue, it would start whatever a later plan puts before it.
            if (
                running
                and position in plan.irreversible
                and situation.would_wait(names[position], ())
            ):
                continue
            due.append(names[position])
    return due[: situation.slots]


def _holds_up_the_rest(plan: Plan, position: int) -> bool:
    """Whether every later step waits, and for none that is earlier than this one."""
    later = plan.after[position + 1 :]
    return not later or min(later) >= (position,)


def _positions(names: list[str], first: int, steps: Iterable[str], taken: set[int]) -> set[int]:
    """`taken`, with each step's next free position. A step left from an older plan has none."""
    places: dict[str, list[int]] = {}
    for position in range(len(names) - 1, first - 1, -1):
        if position not in taken:
            places.setdefault(names[position], []).append(position)
    taken.update(places[step].pop() for step in steps if places.get(step))
    return taken
