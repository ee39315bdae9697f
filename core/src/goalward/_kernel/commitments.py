"""Once a guarded step has a result that leads to the goal, every later plan must use it.

Nor is any other route taken while a step that may have taken effect has yet to be tried again.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import flag_key
from goalward._journal.payloads import Inputs
from goalward._kernel.attempts import NO_PAST, Ended
from goalward._kernel.board import Board, Value, ids_in
from goalward._kernel.influence import Influence, rivals_of
from goalward._kernel.preconditions import bind, is_left_out, reaching, runs_left
from goalward._kernel.revisions import replaced_by
from goalward._kernel.state import RunState, Setup


def values_read(
    run: RunState, blueprint: Blueprint, step: Action, inputs: Inputs, handed: Sequence[Value]
) -> list[Value]:
    """The values and flags that a start would read, itself or through its preconditions."""
    board, own, ids = run.board, {value.id: value for value in handed}, list(ids_in(inputs))
    for claim in step.options.pre:
        if condition := blueprint.conditions.get(claim.name):
            ids += ids_in(bind(condition.call.needs, board, handed) or {})
        else:
            ids += (value.id for value in board.fresh.get(flag_key(claim.name), ())[-1:])
    return [own.get(id) or board.values[id] for id in ids]


def uses_of(
    run: RunState, blueprint: Blueprint, step: Action, inputs: Inputs, handed: Sequence[Value] = ()
) -> set[str]:
    """The committed and held attempts whose results a start would use."""
    own, values = {value.id for value in handed}, values_read(run, blueprint, step, inputs, handed)
    tested = (claim.name for claim in step.options.pre if claim.name in blueprint.conditions)
    carried = {id for name in tested for id in _posted(run, blueprint, name)}
    held = run.holds.keys() & carried.union(*(value.carries for value in values))
    # A planner that hands a step the winner of a vote has used the other votes too.
    chosen = {key for value in values if value.id in own for key in value.keys}
    return held | {
        ended.attempt.id
        for ended in run.commitments.values()
        if ended.attempt.id in carried
        or not chosen.isdisjoint(_own_keys(run, ended))
        or any(_carries(run, blueprint, value, ended) for value in values)
    }


def why_barred(
    run: RunState, setup: Setup, step: Action, inputs: Inputs, handed: Sequence[Value] = ()
) -> str | None:
    """Why a start would be another route than one that has, or may have, taken effect."""
    blueprint = setup.blueprint
    for attempt in run.unsettled.values():
        if step.name in rivals_of(blueprint, run.target.steps, attempt.step):
            return _may_have_acted(attempt.step)
    used = uses_of(run, blueprint, step, inputs, handed)
    for ended in (ended for ended in run.commitments.values() if ended.attempt.id not in used):
        if is_another_route(run, setup, ended, step) or _would_discard(
            run, setup, ended, step, inputs
        ):
            return _has_acted(ended)
    return None


def is_another_route(run: RunState, setup: Setup, ended: Ended, step: Action) -> bool:
    """Whether a start that doesn't use a result is on a route that does without it."""
    influence = _influence(run, setup, ended)
    is_in_its_place = step.name in influence.users and influence.is_displaced_by(step)
    return is_in_its_place or step.name in influence.rivals


def barred_steps(run: RunState, setup: Setup) -> dict[str, str]:
    """The steps that no plan may count on, each with the reason."""
    barred: dict[str, str] = {}
    for attempt in run.unsettled.values():
        rivals = rivals_of(setup.blueprint, run.target.steps, attempt.step)
        barred |= dict.fromkeys(rivals, _may_have_acted(attempt.step))
    for ended in run.commitments.values():
        influence = _influence(run, setup, ended)
        barred |= dict.fromkeys(influence.rivals, _has_acted(ended))
        for step in setup.blueprint.steps.values() if setup.blueprint.has_loops else ():
            inputs = bind(step.call.needs, run.board) if step.name not in influence.users else None
            if inputs and _would_discard(run, setup, ended, step, inputs):
                barred[step.name] = _has_acted(ended)
    return barred


def board_for_planning(run: RunState, setup: Setup) -> Board:
    """The board, less the keys under which a step would find a stand-in for a committed result.

    What a step revises by means of that result stays.
    """
    board, blueprint = run.board, setup.blueprint
    for ended in run.commitments.values():
        influence = _influence(run, setup, ended)
        fresh = {
            key: values
            for key, values in board.fresh.items()
            if _carries(run, blueprint, values[-1], ended)
            or not influence.is_displaced_under(frozenset({key}))
            or any(key in blueprint.steps[n].makes & blueprint.reads[n] for n in influence.users)
        }
        board = replace(board, fresh=fresh)
    return board


def reached_goal(run: RunState, blueprint: Blueprint, goal: str) -> Ended | None:
    """A goal's newest result that meets the run's target, and uses what is committed."""
    ended = reaching(run, goal)
    if ended is None or not run.commitments or not run.target.steps:
        return ended
    unused = (each for each in run.commitments.values() if not _is_made_from(ended, each))
    return None if any(goal in _goals_bound_by(run, blueprint, each) for each in unused) else ended


def is_honoured_by(run: RunState, result: Value) -> bool:
    """Whether a planner may end the run with a result of its own choosing."""
    return not run.target.steps or all(
        ended.attempt.id in result.carries
        or not _own_keys(run, ended).isdisjoint(result.keys)
        or _goals_reached_with(run, ended)
        for ended in run.commitments.values()
    )


def discarded_by(run: RunState, setup: Setup, gone: Collection[str]) -> str | None:
    """A committed step whose result no goal could use any more, once some values are gone."""
    for step, ended in run.commitments.items() if gone and run.target.steps else ():
        if not _influence(run, setup, ended, gone, is_hopeful=True).leads_to_goal:
            return step
    return None


def _influence(
    run: RunState,
    setup: Setup,
    ended: Ended,
    gone: Collection[str] = (),
    *,
    is_hopeful: bool = False,
) -> Influence:
    blueprint, board, id = setup.blueprint, run.board, ended.attempt.id
    held = {
        key
        for key, values in board.fresh.items()
        if any(v.id not in gone and _carries(run, blueprint, v, ended) for v in reversed(values))
    }
    held.update(flag_key(c) for c in blueprint.conditions if id in _posted(run, blueprint, c))
    kept = [
        key for key, values in board.kept.items() if any(id in v.carries for v in reversed(values))
    ]
    users = (attempt for attempt in run.attempts.values() if id in attempt.uses)
    # A step that only waits is cut off once an input has gone, so it carries the result no further.
    sources = [
        attempt.step
        for attempt in users
        if not (attempt.id in run.waits and any(each in gone for each in ids_in(attempt.inputs)))
    ]
    reached = _goals_reached_with(run, ended)
    sources += (goal for goal, result in reached.items() if not {*result.values} & {*gone})
    goals = _goals_bound_by(run, blueprint, ended)
    own = frozenset(_own_keys(run, ended) if id in run.holds else ()).union(board.kept)
    return Influence(
        blueprint,
        goals,
        own,
        held,
        kept=kept,
        sources=sources,
        usable=None if is_hopeful else _usable(run, setup),
    )


def _would_discard(run: RunState, setup: Setup, ended: Ended, step: Action, inputs: Inputs) -> bool:
    """Whether a step is a revision that would leave nothing of a result for a goal to use."""
    replaced = replaced_by(run.board, setup.blueprint, step, inputs, step.products)
    if not (replaced and run.target.steps):
        return False
    gone = replaced.union(run.board.derived_from(replaced))
    return not _influence(run, setup, ended, gone).leads_to_goal


def _usable(run: RunState, setup: Setup) -> set[str]:
    blueprint, running = setup.blueprint, run.by_step
    steps = [
        step
        for name, step in blueprint.steps.items()
        if name in running or (runs_left(run, step) and not is_left_out(run, setup, name))
    ]
    keys = reachable_keys(blueprint, steps, [*run.board.fresh, *run.board.kept])
    return {step.name for step in steps if is_supplied(blueprint, step, keys)}


def _carries(run: RunState, blueprint: Blueprint, value: Value, ended: Ended) -> bool:
    """An input that is given afterwards, to fill a gap on the result's own route, does so too."""
    if ended.attempt.id in value.carries:
        return True
    if (
        value.step
        or value.order < ended.attempt.order
        or {*ended.values} & run.board.retired.keys()
    ):
        return False
    later = blueprint.downstream(ended.attempt.step)
    return any(not blueprint.steps[name].makes.isdisjoint(value.keys) for name in later)


def _posted(run: RunState, blueprint: Blueprint, condition: str) -> set[str]:
    posters = blueprint.producers.get(flag_key(condition), ())
    returns = (e for step in posters for e in run.past.get(step.name, NO_PAST).returns[-1:])
    return {id for ended in returns if ended.status == "done" for id in ended.posts}


def _own_keys(run: RunState, ended: Ended) -> set[str]:
    return {key for id in ended.values if id for key in run.board.values[id].keys}


def _is_made_from(result: Ended, committed: Ended) -> bool:
    return committed.attempt.id in {result.attempt.id, *result.attempt.uses}


def _goals_reached_with(run: RunState, ended: Ended) -> dict[str, Ended]:
    results = {goal: reaching(run, goal) for goal in run.target.steps}
    return {goal: each for goal, each in results.items() if each and _is_made_from(each, ended)}


def _goals_bound_by(run: RunState, blueprint: Blueprint, ended: Ended) -> list[str]:
    """Once a goal has used a result, goals of other types are further aims, not other routes."""
    goals = [goal for goal in run.target.steps if goal in blueprint.steps]
    if not (reached := _goals_reached_with(run, ended)):
        return goals
    keys = {key for result in reached.values() for key in _own_keys(run, result)}
    return [goal for goal in goals if not keys.isdisjoint(blueprint.steps[goal].makes)]


def _has_acted(ended: Ended) -> str:
    return f"{ended.attempt.step} has taken effect, and this route would not use its result"


def _may_have_acted(step: str) -> str:
    return f"{step} may have taken effect, and this is another route"
