"""The `Problem` that a planner is given, shared among runs that start alike."""

from dataclasses import replace
from functools import partial

from goalward._declarations.blueprint import Blueprint, Target
from goalward._execution.host import BoundAgent
from goalward._execution.planner.step_views import cost_of
from goalward._kernel.encoding.encoder import encode_problem
from goalward._kernel.preconditions import supposing
from goalward._kernel.revisions import made_stale, replaced_by
from goalward._kernel.state import RunState
from goalward.planning import Problem

_OPENINGS_KEPT = 64


def problem_of(
    run: RunState, agent: BoundAgent, target: Target, supposed: tuple[str, ...]
) -> Problem:
    """The problem of reaching a target, once the `supposed` steps have run."""
    setup, cost = agent.setup, partial(cost_of, run, agent)
    is_opening = _is_opening(run, setup.blueprint)
    if supposed:
        run = _once_run(run, setup.blueprint, supposed)
    if not is_opening:
        return encode_problem(run, setup, target, supposed, cost)
    # Runs of one agent mostly start alike, and then share a problem and so a planner's work.
    known, key = agent.opening_problems, (target, supposed, frozenset(run.board.fresh))
    if key not in known:
        if len(known) >= _OPENINGS_KEPT:
            known.clear()
        known[key] = encode_problem(run, setup, target, supposed, cost)
    return known[key]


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
