"""The events that report on an engine's work, with what follows from it worked out."""

from typing import Literal

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.type_names import flag_key
from goalward._declarations.values import Record, Result
from goalward._journal.events import Data
from goalward._journal.payloads import RunResumed, StepFinished
from goalward._kernel.attempts import Attempt
from goalward._kernel.board import ids_in
from goalward._kernel.foresight import is_foreseen
from goalward._kernel.influence import leads_to_goal
from goalward._kernel.revisions import made_stale, replaced_by, replaced_by_inputs
from goalward._kernel.state import RunState, TreeState


def finished(
    tree: TreeState, run: RunState, blueprint: Blueprint, attempt: Attempt, result: Result | None
) -> StepFinished:
    """The data of `step_finished`. With no `result`, a step that may return `None` did so."""
    step = blueprint.steps[attempt.step]
    if result is None:
        return StepFinished(
            step=step.name, attempt=attempt.id, values=[], empty=True, surprise=True
        )
    data = StepFinished(step=step.name, attempt=attempt.id, values=result.records)
    if result.branch.is_tuple:
        data["tuple"] = True
    for name, is_set in step.options.post:
        if name in blueprint.conditions:
            data.setdefault("recheck", []).append(name)
        else:
            data.setdefault("flags", {})[name] = is_set
    if step.undo and _fills(step, result):
        data["undoable"] = True
    if step.undo or step.is_guarded or attempt.id in run.calls:
        if not step.undo and (part := _committed(tree, run, blueprint, attempt, result)):
            data["commits"] = part
        elif "undoable" in data or any(child.held for child in tree.children_of(run, attempt.id)):
            data["holds"] = _needed(run, blueprint, step, result) or "nothing"
    board = run.board
    if board.retired and attempt.is_outdated(board):
        return {**data, "born_stale": True, "surprise": True}
    is_open = (
        step.is_open or not result.is_as_declared or not blueprint.watched.isdisjoint(step.makes)
    )
    if (blueprint.has_loops or is_open) and (
        replaced := replaced_by(board, blueprint, step, attempt.inputs, result.branch.products)
    ):
        data["replaces"], data["stale"] = sorted(replaced), made_stale(board, replaced)
        data["surprise"] = True
    elif is_open:
        # An effect that binds the run closes routes, which no plan foresees.
        is_plain = result.is_as_declared and not ("commits" in data or "holds" in data)
        if is_plain and is_foreseen(run, blueprint, step, result.branch):
            data["foreseen"] = True
        else:
            data["surprise"] = True
    return data


def _fills(step: Action, result: Result) -> bool:
    """A branch that the undo doesn't take, as in `Flight | SoldOut`, has nothing to undo."""
    keys = {key for record in result.records if record for key in record["keys"]}
    keys.update(key for need in step.call.needs for key in need.keys)
    needs = step.undo.needs if step.undo else ()
    return not any(need.required and keys.isdisjoint(need.keys) for need in needs)


def _needed(
    run: RunState, blueprint: Blueprint, step: Action, result: Result
) -> Literal["values", "posts"] | None:
    """Which part of a result leads to a goal: its `"values"`, or what it `"posts"`."""
    goals = run.target.steps
    keys = frozenset(key for record in result.records if record for key in record["keys"])
    is_reached = step.name in goals and keys and keys.intersection(run.target.keys or keys)
    if is_reached or not goals or leads_to_goal(blueprint, goals, keys):
        return "posts" if _opens_the_only_way(blueprint, goals, step) else "values"
    flags = frozenset(flag_key(claim.name) for claim in step.options.post)
    return "posts" if leads_to_goal(blueprint, goals, flags) else None


def _committed(
    tree: TreeState, run: RunState, blueprint: Blueprint, attempt: Attempt, result: Result
) -> Literal["values", "posts"] | None:
    """Which part of a result later plans must use, if any."""
    step, goals = blueprint.steps[attempt.step], run.target.steps
    made = [
        (c, ended) for c in tree.children_of(run, attempt.id) for ended in c.commitments.values()
    ]
    if not (step.is_guarded or made):
        return None
    if part := _needed(run, blueprint, step, result):
        return part
    # Such a branch says that nothing was done, but only if it is the guarded step's own word.
    is_passed_on = run.calls_of(attempt.id).has_handed_over and len(made) == 1
    is_own_word = all(e.attempt.step in c.target.steps and not e.attempt.uses for c, e in made)
    may_serve = not blueprint.downstream(step.name).isdisjoint(goals) or step.name in goals
    return "values" if made and may_serve and not (is_passed_on and is_own_word) else None


def _opens_the_only_way(blueprint: Blueprint, goals: tuple[str, ...], step: Action) -> bool:
    """Whether a step's flag is wanted by an action that no goal can do without, as by a chain."""
    needed: list[set[str]] = []
    for goal in goals:
        steps = [blueprint.steps[goal]]
        for each in steps:
            wanted = (
                blueprint.producers.get(flag_key(c.name), []) for c in each.options.pre if c.holds
            )
            steps += (only[0] for only in wanted if len(only) == 1 and only[0] not in steps)
        needed.append({each.name for each in steps[1:]})
    chain = set.intersection(*needed) if needed else set()
    return step.name in chain and not chain.isdisjoint(blueprint.downstream(step.name))


def resumed(
    run: RunState, blueprint: Blueprint, inputs: list[Record], budget: Data | None
) -> RunResumed:
    """The data of `run_resumed`."""
    inputs = [record for record in inputs if not _is_there(run, blueprint, record)]
    replaced = replaced_by_inputs(run.board, blueprint, inputs)
    stale = made_stale(run.board, replaced) if replaced else []
    data = RunResumed(inputs=inputs, replaces=sorted(replaced), stale=stale, budget=budget)
    if again := _redone(run, blueprint, replaced.union(stale)):
        data["again"] = again
    return data


def corrected(run: RunState, blueprint: Blueprint, data: RunResumed) -> RunResumed:
    """The data of `run_resumed`, for a caller who has plain steps and open forms redone too."""
    gone, steps = {*data["replaces"], *data["stale"]}, blueprint.steps
    returns = (ended for past in run.past.values() for ended in past.returns)
    unguarded = [
        ended.attempt.id
        for ended in returns
        if not gone.isdisjoint(ids_in(ended.attempt.inputs))
        and ended.attempt.step in steps
        and not steps[ended.attempt.step].may_commit
    ]
    forms = [
        asked.data["scope"]
        for asked in run.open_questions.values()
        if asked.run_id == run.id and not asked.wait and asked.data["kind"] == "form"
    ]
    data = data.copy()
    if again := list(dict.fromkeys([*data.get("again", ()), *unguarded])):
        data["again"] = again
    if data["inputs"] and (dropped := [id for id in forms if not run.attempts[id].effect]):
        data["drops"] = dropped
    return data


def _redone(run: RunState, blueprint: Blueprint, gone: set[str]) -> list[str]:
    """The returns that a caller's correction outdates, and whose steps can safely run again."""
    returns = (ended.attempt for past in run.past.values() for ended in past.returns)
    outdated = [attempt for attempt in returns if not gone.isdisjoint(ids_in(attempt.inputs))]
    undone = {
        each.id for each in outdated if each.id in run.holds and not run.holds[each.id].is_kept
    }
    harmless = {name for name, step in blueprint.steps.items() if step.is_read_only}
    return [
        each.id
        for each in outdated
        if each.step in harmless or each.id in undone or not undone.isdisjoint(each.uses)
    ]


def _is_there(run: RunState, blueprint: Blueprint, record: Record) -> bool:
    """Whether an input would only replace its equal, and so have finished work done again."""
    rivals = replaced_by_inputs(run.board, blueprint, [record])
    return any(run.board.values[id].record == record for id in rivals)
