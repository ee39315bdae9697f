"""Applies the events of what a step calls on: models, tools and children."""

from collections.abc import Mapping
from typing import Any

from goalward._declarations.vocabulary import Status, Usage
from goalward._journal import payloads
from goalward._kernel.attempts import BUDGET, CHILDREN, PLANNER, Entry, Wait
from goalward._kernel.state import RunState, TreeState
from goalward._kernel.transitions import (
    block,
    calls_for,
    prepare_another_try,
)


def entered(_: TreeState, run: RunState, data: payloads.StepEntered | payloads.CallEntered) -> None:
    """Note that a guarded action, a gated tool or a `ctx.once` function has begun."""
    calls_for(run, data["scope"]).entries[data["call"]] = Entry(data["count"], "tool" in data)


def call_returned(
    _: TreeState, run: RunState, data: payloads.ToolCalled | payloads.OnceCalled
) -> None:
    """Keep the outcome of a call, which is then in no doubt."""
    calls = calls_for(run, data["scope"])
    calls.results[data["call"]] = data
    if entry := calls.entries.get(data["call"]):
        entry.ended = ""
    _end_if_blocked(run, data)


def once_raised(_: TreeState, run: RunState, data: payloads.OnceRaised) -> None:
    """A function that raised may be called again."""
    run.calls[data["scope"]].entries[data["call"]].ended = data["error"]


def step_retried(_: TreeState, run: RunState, data: payloads.StepRetried) -> None:
    """Count a failed try, and give the next one fresh model calls."""
    calls = calls_for(run, data["scope"])
    retries = calls.retries + 1
    prepare_another_try(calls)
    calls.retries = retries


def text_streamed(_: TreeState, run: RunState, data: payloads.TextStreamed) -> None:
    """Keep only that the call has begun to stream, in case it has to start again."""
    calls_for(run, data["scope"]).streamed.add(data["call"])


def bound(_: TreeState, run: RunState, data: payloads.Bound) -> None:
    """Keep what `ctx.bind` set."""
    run.bound[data["key"]] = data["value"]


def budget_reserved(tree: TreeState, run: RunState, data: payloads.BudgetReserved) -> None:
    """Put a model call's claim on the budget behind those of the others."""
    budget_released(tree, run, data)
    tree.reserved[run.id, data["scope"], data["call"]] = data


def budget_released(tree: TreeState, run: RunState, data: payloads.OfCall) -> None:
    """End a model call's claim on the budget, if it has one."""
    tree.reserved.pop((run.id, data["scope"], data["call"]), None)


def model_called(tree: TreeState, run: RunState, data: payloads.ModelCalled) -> None:
    """Keep a model's reply, and charge for it."""
    if "reply" in data:
        calls_for(run, data["scope"]).results[data["call"]] = data
    usage = Usage(0, data["tokens"], data["usd"] or 0.0)
    run.model_usage += usage
    tree.model_usage += usage
    if data["usd"] is None:
        tree.unpriced = data["model"]
    budget_released(tree, run, data)
    _end_if_blocked(run, data)


def suspended(tree: TreeState, run: RunState, data: payloads.Suspended) -> None:
    """Set an attempt aside, unless something that it waits for has been settled meanwhile."""
    scope = data["scope"]
    if scope == PLANNER:
        run.planner_refusal = data["refusal"]
        return
    for entry in run.calls_of(scope).entries.values():
        entry.is_paused = True
    joins = [
        {child for child in join if tree.runs[child].status is not Status.COMPLETED}
        for join in data.get("joins", ())
    ]
    causes = (*data["on"], *(child for join in joins for child in join))
    if all(joins) and all(_is_pending(run, scope, cause) for cause in causes):
        by_child = {child: join for join in joins for child in join}
        run.waits[scope] = Wait(set(data["on"]), by_child, data["refusal"], run.working.pop(scope))


def _end_if_blocked(run: RunState, call: Mapping[str, Any]) -> None:
    if call.get("blocked"):
        block(run, payloads.Error(type="Blocked", message=call["error"], blocked=True))


def _is_pending(run: RunState, scope: str, cause: str) -> bool:
    if cause == CHILDREN:
        return bool(run.calls_of(scope).live)
    return cause == BUDGET or cause in run.open_questions or cause in run.live_children
