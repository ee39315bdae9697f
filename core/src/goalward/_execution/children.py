"""Starts child runs, and waits for them."""

from collections.abc import Iterable
from typing import Any

from goalward._declarations.agents import Agent
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.codec import decode
from goalward._declarations.errors import (
    DefinitionError,
    ErrorMark,
    MarkedError,
    NotFound,
    SubagentFailed,
)
from goalward._declarations.inputs import told_apart
from goalward._declarations.instances import has_state
from goalward._declarations.type_names import name_key
from goalward._declarations.values import Record, input_records, make_record
from goalward._declarations.vocabulary import Status
from goalward._execution.arguments import result_of
from goalward._execution.host import BoundAgent
from goalward._execution.openings import opening
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree
from goalward._journal.payloads import Parent, RunStarted
from goalward._kernel import reports
from goalward._kernel.attempts import BUDGET, HANDOVER
from goalward._kernel.board import ids_in
from goalward._kernel.budget import refuses_child
from goalward._kernel.effects import holds_effects
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.state import PAUSED, RunState
from goalward._tools.recorder import Call


class ChildFailed(SubagentFailed, MarkedError):
    """Carries up what an outer layer must know, so as not to retry or route around it."""

    def __init__(self, scope: Scope, child: RunState, *, was_handed_over: bool) -> None:
        assert child.stop
        reason = Explanation.of(child.stop).text(advises=False)
        super().__init__(reason, scope.tree.snapshot(child.id))
        error = child.stop.get("error") or ()
        self.is_dead_end = child.status is Status.STUCK and was_handed_over
        marks = {
            ErrorMark.DECLINED: child.status is Status.DECLINED,
            ErrorMark.EXPIRED: "expired" in error,
            ErrorMark.RETRIED: "retried" in error,
            ErrorMark.IN_DOUBT: "in_doubt" in error,
            ErrorMark.BLOCKED: "blocked" in error,
            ErrorMark.HOLDS_EFFECTS: holds_effects(scope.tree.state, child),
        }
        self.marks = frozenset(mark for mark, applies in marks.items() if applies)
        if "blocked" in error:
            scope.blocked = self


async def run_child(
    scope: Scope, child: object, goal: Any, inputs: Iterable[object], *, hands_over: bool = False
) -> Any:
    """A child's result. The journal answers for one that was started before a restart."""
    scope.require_an_action("run a subagent")
    tree = scope.tree
    agent = tree.host.bind(child)
    given = input_records(agent.blueprint, inputs) or own_inputs(scope, agent.blueprint)
    data = opening(agent, goal, told_apart(agent.blueprint, given))
    key = HANDOVER if hands_over else scope.key("child", data)
    if tree.is_durable and key not in scope.calls.children:
        check_is_findable(tree, child, agent)
    await start_child(scope, agent, data, Parent(run=scope.run.id, scope=scope.id, call=key))
    return await await_child(scope, key)


async def start_child(scope: Scope, agent: BoundAgent, data: RunStarted, parent: Parent) -> None:
    """Add a child, unless the journal has it."""
    tree, key = scope.tree, parent["call"]

    async def start() -> RunStarted:
        if refusal := refuses_child(tree.state, scope.run):
            await scope.block(BUDGET, refusal, alone=key == HANDOVER)
        tree.agents.expected[scope.run.id, scope.id, key] = agent
        # Not part of the call's key, or other costs after a restart would start a second child.
        if costs := tree.host.costs_of(agent.blueprint):
            return {**data, "parent": parent, "costs": costs}
        return {**data, "parent": parent}

    await scope.call(Call("run_started", key, {**data}, start))


def reopen(scope: Scope, child: RunState) -> bool:
    """On another try of the step, resume a child that had failed. Gives whether it did."""
    has_failed = child.status in (Status.FAILED, Status.STUCK, Status.CANCELLED)
    if is_due := has_failed and child.id in scope.calls.reopen:
        data = reports.resumed(child, scope.tree.agents.of(child).blueprint, [], None)
        scope.tree.record(child.id, ("run_resumed", data))
    return is_due


async def await_child(scope: Scope, key: str) -> Any:
    """The result of a child that has been started."""
    scope.ensure_live()
    tree = scope.tree
    if reopen(scope, child := tree.state.runs[scope.calls.children[key]]):
        await scope.stored()
    while child.status is not Status.COMPLETED:
        if child.status in PAUSED:
            await scope.block(child.id, alone=key == HANDOVER)
        elif child.status is Status.RUNNING:
            if key == HANDOVER and not has_timeout(scope):
                tree.park()
            with scope.working():
                await tree.news_of(child.id)
        else:
            raise ChildFailed(scope, child, was_handed_over=key == HANDOVER)
    if tree.is_durable and key != HANDOVER:
        await scope.stored()  # The action must not act on a result that a crash could yet change.
    return result_of(child, tree.agents.types_of(child))


def has_timeout(scope: Scope) -> bool:
    """Whether the step has one, and so needs its job while its children work."""
    return bool(scope.agent.blueprint.steps[scope.run.attempts[scope.id].step].options.timeout)


def check_is_findable(tree: OpenTree, child: object, agent: BoundAgent) -> None:
    """After a restart a child is found by its name, which must then give the same agent."""
    name = agent.blueprint.name
    try:
        own = tree.host.child_of(tree.agents.of(tree.state.top), name)
        found = tree.host.bind(own) if own else None
    except (NotFound, DefinitionError):
        found = None
    if found and found.blueprint is agent.blueprint:
        ours, theirs = agent.instance, found.instance
        if ours is theirs or not (has_state(ours) or has_state(theirs)):
            return
    which = "this instance of it" if found or not isinstance(child, type | Agent) else "it"
    raise DefinitionError(
        f"After a restart, the subagent {name} could not be found again. List {which} in "
        "Platform(agents=[…]), or for the command line make it at the top level of the target."
    )


def own_inputs(scope: Scope, child: Blueprint, but: str = "") -> list[Record]:
    """The calling action's inputs, `but` for one parameter's, in the child's names for types."""
    run, types = scope.run, scope.agent.blueprint.types
    records = []
    inputs = {name: ids for name, ids in run.attempts[scope.id].inputs.items() if name != but}
    for id in dict.fromkeys(ids_in(inputs)):
        record = run.board.values[id].record
        name = record.get("name") if name_key(record.get("name", "")) in child.readers else None
        own = make_record(decode(record, types), types.find(record["type"]), name, child.types)
        if not child.readers.keys().isdisjoint(own["keys"]):
            records.append(own)
    return records
