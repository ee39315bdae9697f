"""Runs a subagent for each item of a list. The kernel keeps to the limit on those at work."""

import asyncio
from typing import Any

from goalward._declarations.batch import MOST_ITEMS, Batch, Failure
from goalward._declarations.blueprint import Action, Items
from goalward._declarations.errors import DefinitionError
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.values import make_record
from goalward._declarations.vocabulary import Status
from goalward._execution import children
from goalward._execution.arguments import result_of
from goalward._execution.openings import opening
from goalward._execution.scope import Scope
from goalward._journal.payloads import Parent
from goalward._kernel.attempts import CHILDREN
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.state import RunState

_STARTED_TOGETHER = 200
_FAILURES_TOLD = 5


async def run_batch(scope: Scope, step: Action, batch: Items, items: list[Any]) -> Any:
    """The step's result, once every item's run has ended."""
    if len(items) > MOST_ITEMS:
        raise DefinitionError(
            f"{step.name} was given {len(items):,} items, and a batch may have {MOST_ITEMS:,}. "
            "Split the list among several runs."
        )
    await _start(scope, step, batch, items)
    tree = scope.tree
    runs = [tree.state.runs[scope.calls.children[_key(index)]] for index in range(len(items))]
    for run in runs:
        children.reopen(scope, run)
    await scope.stored()
    for run in runs if step.options.timeout else ():
        while run.status is Status.RUNNING:
            with scope.working():
                await tree.news_of(run.id)
    if scope.calls.live:
        await scope.block(CHILDREN, alone=True)
    results = [result_of(run, tree.agents.types_of(run)) for run in runs if not _has_failed(run)]
    failures = [
        batch.failure(index=index, item=item, status=run.status, reason=_reason(run))
        for index, (item, run) in enumerate(zip(items, runs, strict=True))
        if _has_failed(run)
    ]
    if failures and _needs_every_item(scope, step):
        raise _as_one_failure(scope, runs, failures)
    whole = batch.batch(results=results, failures=failures)
    if len(step.branches) > 1:
        return whole if failures else (whole, results)
    return whole if _makes_a_batch(step) else results


async def _start(scope: Scope, step: Action, batch: Items, items: list[Any]) -> None:
    new = [index for index in range(len(items)) if _key(index) not in scope.calls.children]
    if not new:
        return
    agent, need = scope.tree.host.bind(step.subagent.agent), batch.need
    if scope.tree.is_durable:
        children.check_is_findable(scope.tree, step.subagent.agent, agent)
    shared = children.own_inputs(scope, agent.blueprint, but=batch.parameter)
    data = opening(agent, step.subagent.goal, shared)
    name = label(need.keys[0]) if is_name_key(need.keys[0]) else None

    async def start(index: int) -> None:
        inputs = [*shared, make_record(items[index], need.form, name, agent.blueprint.types)]
        parent = Parent(run=scope.run.id, scope=scope.id, call=_key(index))
        parent |= {"items": len(items), "limit": batch.limit}
        await children.start_child(scope, agent, {**data, "inputs": inputs}, parent)

    for first in range(0, len(new), _STARTED_TOGETHER):
        await asyncio.gather(*map(start, new[first : first + _STARTED_TOGETHER]))


def _key(index: int) -> str:
    return f"item:{index}"


def _has_failed(run: RunState) -> bool:
    return run.status is not Status.COMPLETED


def _reason(run: RunState) -> str:
    return Explanation.of(run.stop).text(advises=False) if run.stop else ""


def _makes_a_batch(step: Action) -> bool:
    form = step.products[0].form
    return isinstance(form, type) and issubclass(form, Batch)


def _needs_every_item(scope: Scope, step: Action) -> bool:
    """Whether no goal can do with a `Batch` alone."""
    if len(step.branches) == 1:
        return not _makes_a_batch(step)
    run, blueprint = scope.run, scope.agent.blueprint
    others = [other for other in blueprint.steps.values() if other is not step]
    keys = reachable_keys(blueprint, others, [*run.board.fresh, *step.products[0].keys])
    goals = [blueprint.steps[name] for name in run.target.steps]
    return bool(goals) and not any(is_supplied(blueprint, goal, keys) for goal in goals)


def _as_one_failure(scope: Scope, runs: list[RunState], failures: list[Failure]) -> Exception:
    """It is a refusal only if every failure is, since a resume can mend the others."""
    worst = min(failures, key=lambda f: (f.status is Status.DECLINED, f.status is Status.STUCK))
    error = children.ChildFailed(scope, runs[worst.index], was_handed_over=True)
    told = [f"Item {each.index}: {each.reason}" for each in failures[:_FAILURES_TOLD]]
    count = f"{len(failures):,} of {len(runs):,} items did not complete."
    error.args = ("\n".join([count, *told]),)
    return error
