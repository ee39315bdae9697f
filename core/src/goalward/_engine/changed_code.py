"""The code may have changed since a run stopped. If it no longer fits, the run stays put."""

from collections.abc import Iterator

from goalward._declarations.codec import decode
from goalward._declarations.differences import renamings, spell_path
from goalward._declarations.errors import DefinitionError, GoalwardError
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import Record
from goalward._execution.tree import OpenTree
from goalward._kernel.board import ids_in
from goalward._kernel.state import RunState, TreeState


def check_that_it_can_go_on(tree: OpenTree) -> None:
    """Raise if a run that has changed since the last check has a step or value that is lost."""
    state, agents = tree.state, tree.agents
    for id in dict.fromkeys(event.run_id for event in tree.journal.events[agents.checked :]):
        run = state.runs[id]
        parent = run.parent
        if parent is None or run.holds or parent["scope"] in state.runs[parent["run"]].calls:
            _check_run(tree, run)
    agents.checked = state.seq


def _check_run(tree: OpenTree, run: RunState) -> None:
    agents, root = tree.agents, tree.state.top
    agent = agents.at_work(run, root) if tree.host.does_the_work else agents.of(run)
    if agent.unprovided and tree.host.does_the_work:
        raise DefinitionError("\n".join(agent.unprovided))
    blueprint = agent.blueprint
    for step in run.by_step.keys() - blueprint.steps.keys():
        raise GoalwardError(
            f"The run {run.id} is in the middle of {step}, which {blueprint.name} no "
            "longer has. Restore that step, or cancel the run."
        )
    for attempt in run.attempts.values():
        for id in ids_in(attempt.inputs):
            _check_still_fits(run.board.values[id].record, blueprint.types)
    for record in _held(tree.state, run):
        is_read = not blueprint.readers.keys().isdisjoint(record["keys"])
        if is_read or record["type"] in blueprint.types:
            _check_still_fits(record, blueprint.types)


def _check_still_fits(record: Record, types: TypeNames) -> None:
    """Pydantic would take a renamed field with a default for one removed and one added."""
    for old, new in renamings(record["data"], decode(record, types), (record["type"],)):
        raise GoalwardError(
            f"The stored {spell_path(old)} would be lost, and {new} would get its default. "
            "Give the class a validator that converts the old form, or restore its old fields."
        )


def _held(tree: TreeState, run: RunState) -> Iterator[Record]:
    """The values that a run may yet read: those that bind, await approval, or `ctx` keeps."""
    yield from {v.id: v.record for values in run.board.fresh.values() for v in values}.values()
    inherited = tree.runs[run.parent["run"]].bound if run.parent else {}
    yield from (record for key, record in run.bound.items() if key not in inherited)
    for calls in run.calls.values():
        for asked in (tree.questions[id].data for id in calls.questions.values()):
            yield from filter(None, asked["result"]["records"] if "result" in asked else ())
        yield from (call["value"] for call in calls.results.values() if "value" in call)  # type: ignore[typeddict-item]
