"""What a stopped run needs in order to go on: values, or a larger budget."""

from collections import Counter
from collections.abc import Mapping
from math import inf, isfinite
from typing import Annotated, Any

from pydantic import BaseModel, Field

from goalward import Budget, Run
from goalward.views import RunView, TreeView
from goalward_ui._forms.form import Refusal
from goalward_ui._forms.reading import Problem
from goalward_ui._trees import lineage


class Limits(BaseModel):
    """New totals for the whole run. A blank one is no limit."""

    actions: Annotated[int, Field(ge=0)] | None
    tokens: Annotated[int, Field(ge=0)] | None
    usd: Annotated[float, Field(ge=0)] | None
    seconds: Annotated[float, Field(ge=0)] | None
    depth: int = Field(ge=0, description="Levels of subagents. There is always a limit.")

    def as_budget(self) -> Budget:
        """The budget that has just these limits, whatever the settings say."""
        totals: dict[str, Any] = {name: inf if total is None else total for name, total in self}
        return Budget(**totals)


def limits_of(tree: TreeView) -> Limits:
    """The budget that a tree has now."""
    given = (tree.budget or {}).items()
    finite = {name: n for name, n in given if isinstance(n, int | float) and isfinite(n)}
    usual: dict[str, Any] = dict.fromkeys(Limits.model_fields) | {"depth": int(Budget().depth)}
    return Limits.model_construct(None, **usual | finite)


def spending(tree: TreeView, root: Run[Any]) -> list[dict[str, Any]]:
    """What has been `used` of each `limit`, and whether it `is_spent`."""
    depth = max(len(lineage(run)) for run in tree.runs.values()) - 1
    usage = root.usage
    used = {"actions": usage.actions, "tokens": usage.tokens, "usd": usage.usd}
    used |= {"seconds": tree.clock, "depth": depth}
    return [
        {"name": name, "used": used[name], "limit": limit, "is_spent": used[name] >= limit}
        for name, limit in limits_of(tree)
        if limit is not None and (name != "depth" or depth >= limit)
    ]


def check_is_raised(limits: Limits, spent: list[dict[str, Any]]) -> None:
    """Refuse a budget under which the run would stop again at once."""
    new = {each["name"]: getattr(limits, each["name"]) for each in spent}
    still = [each for each in spent if (new[each["name"]] or 0) <= each["used"]]
    if spent and still == spent and None not in new.values():
        text = "The run has used {:g} already, so it would stop again. Give more than that."
        raise Refusal(Problem((each["name"],), text.format(each["used"])) for each in spent)


def refused_steps(run: RunView) -> list[str]:
    """The steps that the planner last asked for, and that the budget didn't let start."""
    decided = next((e for e in reversed(run.planning.events) if e.kind == "decided"), None)
    if run.status != "OVER_BUDGET" or decided is None:
        return []
    started = (step.name for step in run.steps.values() if step.events[0].seq > decided.seq)
    wanted: list[str] = decided.data.get("steps", [])
    return list(Counter(wanted) - Counter(started))


def advice_for(run: RunView) -> dict[str, bool]:
    """The value nodes that would help a run, and for each, whether to offer it first.

    First come the deepest, and those that the same goal lacks besides.
    """
    causes: list[Mapping[str, Any]] = [*run.stop.get("causes", ())] if run.stop else []
    cured = [at for at, cause in enumerate(causes) if "cure" in cause]
    depths = [cause.get("depth", 1) for cause in causes]

    def goal_of(at: int) -> str:
        return next(str(causes[n]["step"]) for n in range(at, -1, -1) if depths[n] == 1 or not n)

    def has_cure_below(at: int) -> bool:
        end = next((n for n in range(at + 1, len(causes)) if depths[n] <= depths[at]), len(causes))
        return any(at < other < end for other in cured)

    cured.sort(key=lambda at: -depths[at])
    advice: dict[str, bool] = {}
    for at in cured:
        is_first = goal_of(at) == goal_of(cured[0]) and not has_cure_below(at)
        advice.setdefault(f"value:{causes[at]['cure']}", is_first)
    return advice
