"""The `Problem` that a planner is given, shared among runs that start alike."""

from dataclasses import replace
from functools import partial

from pydantic_core import to_json

from goalward._declarations.blueprint import Blueprint, Target
from goalward._execution.host import BoundAgent
from goalward._execution.planner.step_views import cost_of
from goalward._journal.payloads import Costs
from goalward._kernel.encoding.encoder import encode_problem
from goalward._kernel.preconditions import supposing
from goalward._kernel.revisions import made_stale, replaced_by
from goalward._kernel.state import RunState
from goalward._kernel.weighing.weights import weights_of
from goalward.planning import Problem

_OPENINGS_KEPT = 64


def problem_of(
    run: RunState, agent: BoundAgent, target: Target, supposed: tuple[str, ...], costs: Costs | None
) -> Problem:
    """The problem of reaching a target, once the `supposed` steps have run."""
    if not _is_opening(run, agent.blueprint):
        return _encoded(run, agent, target, supposed, costs)
    # Runs of one agent mostly start alike, and then share a problem and so a planner's work.
    known, key = (
        agent.opening_problems,
        (target, supposed, frozenset(run.board.fresh), costs and to_json(costs)),
    )
    if key not in known:
        if len(known) >= _OPENINGS_KEPT:
            known.clear()
        known[key] = _encoded(run, agent, target, supposed, costs)
    return known[key]


def _encoded(
    run: RunState, agent: BoundAgent, target: Target, supposed: tuple[str, ...], costs: Costs | None
) -> Problem:
    blueprint, declared = agent.blueprint, partial(cost_of, run, agent)
    then = _once_run(run, blueprint, supposed) if supposed else run
    if costs is None:
        return encode_problem(then, agent.setup, target, supposed, declared)
    # All of the run's goals are weighed together, so that plans to two of them can be compared.
    goals = run.target if {*target.steps} <= {*run.target.steps} else target
    steps = blueprint.routes(goals.steps)
    weights = weights_of(blueprint, goals, costs, {step.name: declared(step) for step in steps})
    problem = encode_problem(then, agent.setup, target, supposed, lambda s: weights.get(s.name, 0))
    return replace(problem, unit=costs["unit"])


def _once_run(run: RunState, blueprint: Blueprint, steps: tuple[str, ...]) -> RunState:
    """The run with some steps under way, less the values that they are sure to make stale.

    A problem foresees only the revisions that hold on every route, but these inputs are known.
    """
    board = run.board
    run, replaced = supposing(run, blueprint, steps), set[str]()
    for attempt in (attempt for attempt in run.attempts.values() if not attempt.id):
        step = blueprint.steps[attempt.step]
        ways = [
            replaced_by(board, blueprint, step, attempt.inputs, branch.products)
            for branch in step.branches
        ]
        replaced |= set.intersection(*ways) if ways else set()
    return replace(run, board=board.without(made_stale(board, replaced))) if replaced else run


def _is_opening(run: RunState, blueprint: Blueprint) -> bool:
    """Whether the problem depends on nothing but which kinds of input the run has."""
    if run.turn or run.attempts or run.queue or run.verdicts:
        return False
    return blueprint.watched.isdisjoint(run.board.fresh) and not blueprint.has_inputless_tests
