"""What a tree's budget has room for. A function that `refuses` gives the reason, or `None`."""

from datetime import datetime
from math import inf

from goalward._kernel.attempts import PLANNER
from goalward._kernel.state import RunState, TreeState


def refuses_start(tree: TreeState, *, is_new: bool, uses_model: bool) -> str | None:
    """Plain code may still run once the tokens are spent, since it spends none."""
    limit = tree.budget.actions
    if is_new and limit is not None and tree.actions >= limit:
        return f"the budget of {limit} action{'s' * (limit != 1)} is spent"
    if uses_model:
        return refuses_model(tree, tree.now)
    return None if tree.budget.seconds is None else _refuses_time(tree, tree.now)


def refuses_model(tree: TreeState, now: datetime) -> str | None:
    """A call's cost is known only afterwards, so the last call may overshoot."""
    budget, used = tree.budget, tree.model_usage
    if budget.tokens is not None and used.tokens >= budget.tokens:
        return f"the budget of {budget.tokens} tokens is spent ({used.tokens} used)"
    if budget.usd is not None and used.usd >= budget.usd:
        return f"the budget of {budget.usd:g} usd is spent ({used.usd:g} used)"
    if budget.usd is not None and tree.unpriced:
        return (
            f"the budget in usd can't be kept, as the price of {tree.unpriced} is unknown "
            "(set it under [prices] in goalward.toml, and give the budget again)"
        )
    return _refuses_time(tree, now)


def limits_spending(tree: TreeState) -> bool:
    """Whether model calls have to reserve their cost."""
    return any(limit not in (None, inf) for limit in (tree.budget.tokens, tree.budget.usd))


def has_room_for(tree: TreeState, call: tuple[str, str, str]) -> bool:
    """Whether some budget would be left for a reserved call, if those ahead cost their most."""
    budget, used = tree.budget, tree.model_usage
    tokens = inf if budget.tokens is None else budget.tokens - used.tokens
    usd = inf if budget.usd is None else budget.usd - used.usd
    for ahead, claim in tree.reserved.items():
        if ahead == call:
            break
        if _is_at_work(tree.runs[ahead[0]], ahead[1]):
            tokens -= claim["tokens"]
            usd = 0 if claim["usd"] is None else usd - claim["usd"]
    return tokens > 0 and usd > 0


def refuses_child(tree: TreeState, parent: RunState) -> str | None:
    """The root is at depth 0."""
    if len(parent.path) > tree.budget.depth:
        return f"the depth limit of {tree.budget.depth} levels of subagents is reached"
    return None


def _is_at_work(run: RunState, scope: str) -> bool:
    """A job that is cut off can't release its reservations, so they lapse."""
    if scope == PLANNER:
        return run.stop is None
    return scope in run.working and not run.calls_of(scope).has_handed_over


def _refuses_time(tree: TreeState, now: datetime) -> str | None:
    limit = tree.budget.seconds
    if limit is None or tree.seconds_before + (now - tree.working_since).total_seconds() < limit:
        return None
    return f"the budget of {limit:g} seconds is spent"
