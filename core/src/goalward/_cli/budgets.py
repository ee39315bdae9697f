"""Reads `--budget`, and suggests a larger one."""

import math
from dataclasses import asdict, replace
from typing import Any

from goalward._declarations.errors import GoalwardError, suggest
from goalward._declarations.vocabulary import Budget, lifted
from goalward._execution.snapshot import Run

_FRACTIONAL = ("usd", "seconds")


def read_budget(entries: list[str] | None, current: Budget) -> Budget | None:
    """The current budget, with the limits that `--budget` names changed."""
    return lifted(replace(current, **dict(map(_limit, entries)))) if entries else None


def larger_budget(run: Run[Any]) -> list[str]:
    """Arguments that double each limit that a run has reached."""
    tree = run._tree
    used = asdict(run.usage) | {
        "seconds": tree.seconds_before,
        "depth": max(len(each.path) - 1 for each in tree.runs.values()),
    }
    limits = {
        name: max(2 * limit, math.ceil(2 * used[name] * 100) / 100) or 1
        for name, limit in asdict(tree.budget).items()
        if limit is not None and used[name] >= limit
    }
    if tree.budget.usd is not None and tree.unpriced:
        limits.setdefault("usd", tree.budget.usd)
    return [word for name, limit in limits.items() for word in ("--budget", f"{name}={limit:.15g}")]


def _limit(entry: str) -> tuple[str, Any]:
    name, equals, amount = (part.strip() for part in entry.partition("="))
    names = asdict(Budget())
    if not equals:
        raise GoalwardError(f"--budget takes NAME=TOTAL, such as tokens=50000, not {entry}.")
    if name not in names:
        raise GoalwardError(f"A budget has no limit named {name}. {suggest(name, names)}")
    if amount.lower() == "none":
        return name, None
    try:
        total = float(amount) if name in _FRACTIONAL else int(amount)
        if math.isfinite(total):
            return name, total
    except (ValueError, OverflowError):
        pass
    kind = "number" if name in _FRACTIONAL else "whole number"
    raise GoalwardError(f"--budget {name} takes a {kind}, or none for no limit, not {amount!r}.")
