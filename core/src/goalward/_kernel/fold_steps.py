"""Applies the events by which steps are chosen, started and ended."""

from goalward._declarations.type_names import flag_key
from goalward._declarations.values import Record
from goalward._declarations.vocabulary import Status
from goalward._journal import payloads
from goalward._kernel.attempts import (
    CONFIRM,
    ENTERED,
    NO_CALLS,
    PLANNER,
    Attempt,
    Ended,
    Past,
    Request,
)
from goalward._kernel.board import Value, ids_in
from goalward._kernel.fold_undo import add_hold, note_outdated
from goalward._kernel.repeats import match_attempt
from goalward._kernel.state import Ending, RunState, TreeState, Verdict
from goalward._kernel.transitions import begin, calls_for, close_question, end, prepare_another_try
from goalward.planning import Plan

_STOPS_AS = {"declined": Status.DECLINED, "stuck": Status.STUCK}


def decided(_: TreeState, run: RunState, data: payloads.Decided) -> None:
    """Queue the planner's starts, or note how it wants the run to end."""
    run.decided_turn, run.ending = run.turn, None
    if "steps" in data:
        _queue(run, data)
    elif data["decision"] == "finish":
        run.queue, run.ending = [], Ending(Status.COMPLETED, data["reason"], data["result"])
    elif data["decision"] == "give_up":
        run.queue, run.ending = [], Ending(Status.STUCK, data["reason"], soft=True)
    if "memo" in data:
        run.memo = data["memo"]
    if "plan" in data or "reserve" in data:
        plan, run.is_reserve = data.get("plan") or data["reserve"], "plan" not in data
        run.plan, run.followed, run.followed_counts = Plan.from_dict(plan) if plan else None, [], {}
    run.unchecked = ()
    if "values" in data:
        _add_handed(run, data["values"])
    run.calls.pop(PLANNER, None)


def planner_failed(_: TreeState, run: RunState, data: payloads.PlannerFailed) -> None:
    """End a run whose planner raised, or decided what can't be done."""
    run.queue, run.ending = [], Ending(Status.FAILED, data["error"]["message"], error=data["error"])
    run.calls.pop(PLANNER, None)


def condition_evaluated(tree: TreeState, run: RunState, data: payloads.ConditionEvaluated) -> None:
    """Keep a verdict, or the error in its place. One as before, or foreseen, changes no plan."""
    known, ids = run.verdicts.setdefault(data["condition"], {}), tuple(ids_in(data["inputs"]))
    is_as_before = (
        ids in known and "holds" in data and known[ids].data.get("holds") is data["holds"]
    )
    if not (is_as_before or "foreseen" in data):
        run.plan = None
    known[ids] = Verdict(data, tree.seq)
    _add_handed(run, data.get("values", {}))


def step_dropped(_: TreeState, run: RunState, data: payloads.StepDropped) -> None:
    """Forget a start whose preconditions lapsed while it waited."""
    del run.queue[data["position"]]
    run.turn, run.plan = run.turn + 1, None


def step_started(tree: TreeState, run: RunState, data: payloads.StepStarted) -> None:
    """Begin an attempt, or take up one that had a setback; only a new one counts as an action."""
    id, inputs, board = data["attempt"], data["inputs"], run.board
    attempt = Attempt(id, data["step"], tree.seq, inputs, data.get("effect", ""))
    if board.kept or "uses" in data:
        kept = frozenset(value for value in ids_in(inputs) if value in board.retired)
        attempt = attempt._replace(uses=frozenset(data.get("uses", ())), kept=kept)
    if "undoable" in data:
        attempt = attempt._replace(is_undoable=True)
    del run.queue[data.get("position", 0)]
    begin(tree, run, attempt)
    if "resumed" in data:
        del run.past[attempt.step].setbacks[id]
    else:
        run.actions += 1
        tree.actions += 1
        if run.repeatable:
            match_attempt(run, attempt)


def step_finished(tree: TreeState, run: RunState, data: payloads.StepFinished) -> None:
    """Put a step's results and flags on the board, and retire what they replace."""
    attempt, commits = end(run, data["attempt"]), data.get("commits")
    holds = data.get("holds")
    carries = attempt.uses | {attempt.id} if commits or holds else attempt.uses
    made: list[Value] = []
    ids: list[str | None] = []
    for place, record in enumerate(data["values"]):
        ids.append(id := f"{tree.seq}.{place}" if record else None)
        if id and record:
            made.append(
                Value(id, attempt.order, record, attempt.step, attempt.inputs, place, carries)
            )
            run.board.add(made[-1])
    posts = carries if commits == "posts" or holds else attempt.uses
    ended = Ended(
        attempt, "empty" if "empty" in data else "done", (*ids,), "tuple" in data, None, posts
    )
    _past_of(run, attempt.step).returns.append(ended)
    run.history.append(ended)
    run.followed.append(attempt.step)
    run.followed_counts[attempt.step] = run.followed_counts.get(attempt.step, 0) + 1
    if "foreseen" in data:
        run.unchecked += (attempt.step,)
    run.turn += 1
    tree.takeovers = 0
    if holds or attempt.id in run.calls:
        if hold := add_hold(tree, run, ended, has_undo="undoable" in data):
            hold.part = holds or "nothing"
            if "empty" in data:
                run.outdated[attempt.id] = None
        if run.calls.pop(attempt.id, NO_CALLS).has_own_effects and attempt.effect:
            run.had_own_effects.add(attempt.id)
    if run.unsettled:
        _settle(run, attempt)
    if commits:
        _commit(run, ended, made)
    if "flags" in data or "surprise" in data or "recheck" in data:
        _draw_consequences(tree, run, data, ended, made)


def step_failed(tree: TreeState, run: RunState, data: payloads.StepFailed) -> None:
    """End an attempt without a result, and close the questions that it had open."""
    is_cancelled = data["status"] == "cancelled"
    # What the planner's own decision cancels is no news to it, while it has more to wait for.
    is_stopped = data["attempt"] in run.unwanted and (run.queue or len(run.attempts) > 1)
    if not (is_cancelled and (run.ending or is_stopped)):
        run.turn += 1
    attempt = end(run, data["attempt"])
    past = _past_of(run, attempt.step)
    ended = past.setbacks[attempt.id] = Ended(attempt, data["status"], error=data["error"])
    past.closed = past.closed if is_cancelled else ended
    run.history.append(ended)
    run.plan, run.surprised_at, run.ending = None, tree.seq, _ending_after(run.ending, data)
    calls, tree.takeovers = calls_for(run, attempt.id), 0
    _note_doubt(tree, run, data)
    if add_hold(tree, run, ended, has_undo=False) and "unsettled" not in data:
        run.outdated[attempt.id] = None
    prepare_another_try(calls, keep_replies=is_cancelled)
    # An approval is for one execution, and a doubt is about one that may have had an effect.
    starts_afresh = "did_nothing" in data or "lapsed" in data
    for key, id in list(calls.questions.items()):
        if tree.questions[id].is_open:
            close_question(tree, tree.questions[id])
            del calls.questions[key]
        elif starts_afresh and (key == CONFIRM or key.startswith("doubt:")):
            del calls.questions[key]
    if starts_afresh:
        calls.entries.pop(ENTERED, None)
    if "unsettled" in data:
        run.unsettled[attempt.id] = attempt
    elif "did_nothing" in data:
        _settle(run, attempt)


def _note_doubt(tree: TreeState, run: RunState, data: payloads.StepFailed) -> None:
    """A person who declines a doubt, or cancels a run that asks about one, has had their say."""
    asked = (tree.questions[id] for id in run.calls[data["attempt"]].questions.values())
    is_cancelled = tree.top.ending and tree.top.ending.status is Status.CANCELLED
    # After a crash, the doubt may come up only while the run is being cancelled. Nobody saw that.
    seen = (each for each in asked if each.is_open and each.round < tree.round)
    has_say = is_cancelled and any(each.is_doubt for each in seen)
    if "in_doubt" in data["error"] and data["status"] != "declined" and not has_say:
        tree.doubts[run.id, data["attempt"]] = data["step"]


def _queue(run: RunState, data: payloads.Decided) -> None:
    if stop := data.get("stop"):
        run.queue = [request for request in run.queue if request.step not in stop]
        run.unwanted = {id for step in stop for id in run.by_step.get(step, ())}
    handed, at_most = data.get("inputs"), data.get("at_most")
    sees = frozenset(data["sees"]) if "sees" in data else None
    for position, step in enumerate(data["steps"]):
        given = tuple(handed[position]) if handed else ()
        run.queue.append(
            Request(step, run.turn, "again" in data, given, sees, at_most, "as_planned" in data)
        )
    if not (run.queue or run.attempts):  # It has stopped all that there was to wait for.
        run.turn += 1


def _past_of(run: RunState, step: str) -> Past:
    return run.past.get(step) or run.past.setdefault(step, Past())


def _add_handed(run: RunState, values: dict[str, Record]) -> None:
    """Values that a planner hands over are found by id alone."""
    run.board.values.update((id, Value(id, 0, record)) for id, record in values.items())


def _ending_after(ending: Ending | None, failure: payloads.StepFailed) -> Ending | None:
    """A person's refusal outranks a failure, which outranks a result."""
    status = _STOPS_AS.get(failure["status"], Status.FAILED)
    is_open = ending is None or ending.soft
    if failure.get("stops") and (is_open or (ending and ending.drains)):
        return Ending(status, error=failure["error"])
    if "halts" in failure and (is_open or (ending and ending.status is Status.COMPLETED)):
        return Ending(status, error=failure["error"], drains=True)
    return ending


def _settle(run: RunState, attempt: Attempt) -> None:
    """An attempt settles itself, and those that it has redone on corrected inputs."""
    if run.unsettled.pop(attempt.id, None) is None:
        for other in list(run.unsettled.values()):
            if attempt.redoes(other, run.board):
                del run.unsettled[other.id]


def _commit(run: RunState, ended: Ended, made: list[Value]) -> None:
    # Whatever uses this result also uses those that it was made from.
    used = ended.attempt.uses
    run.commitments = {step: e for step, e in run.commitments.items() if e.attempt.id not in used}
    run.commitments[ended.attempt.step] = ended
    for id in run.holds.keys() & {ended.attempt.id, *used}:
        run.holds[id].is_kept = True
    for value in made:
        for key in value.keys:
            run.board.kept.setdefault(key, []).append(value)
    if run.ending and run.ending.status is Status.COMPLETED:  # Its result doesn't use this.
        run.ending = None


def _draw_consequences(
    tree: TreeState, run: RunState, data: payloads.StepFinished, ended: Ended, made: list[Value]
) -> None:
    """Set a finished step's flags, and drop the values, verdicts and plan that it has outdated."""
    board, attempt = run.board, ended.attempt
    flags, superseded = [], []
    for name, is_set in data.get("flags", {}).items():
        flags.append(id := f"{tree.seq}.{name}")
        record = {"type": "bool", "data": is_set, "keys": [flag_key(name)]}
        board.add(Value(id, attempt.order, record, attempt.step, attempt.inputs, 0, ended.posts))
        superseded += [setting.id for setting in board.fresh[flag_key(name)][:-1]]
    if "born_stale" in data:
        board.retire((), [*(value.id for value in made), *flags])
    elif superseded or "replaces" in data:
        board.retire([*superseded, *data.get("replaces", ())], data.get("stale", ()))
    if run.holds and ("born_stale" in data or "replaces" in data):
        note_outdated(run)
    for name in data.get("recheck", ()):
        run.verdicts.pop(name, None)
    if "surprise" in data:
        run.plan, run.surprised_at = None, tree.seq
