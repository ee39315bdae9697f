"""Applies the events by which steps are chosen, started and ended."""

from collections.abc import Mapping

from goalward._declarations.type_names import flag_key
from goalward._declarations.vocabulary import Status
from goalward._journal.events import Data, Event
from goalward._kernel.board import Board, Inputs, Value, ids_in
from goalward._kernel.state import (
    CONFIRM,
    ENTERED,
    NO_PAST,
    PLANNER,
    RETRIED,
    Attempt,
    Ended,
    Ending,
    Past,
    Request,
    RunState,
    TreeState,
    evolve,
    without,
)
from goalward.planning import Plan

_STOPS_AS = {"declined": Status.DECLINED, "stuck": Status.STUCK}


def verdict_key(condition: str, inputs: Inputs) -> tuple[str, ...]:
    """A condition has one verdict for each set of inputs."""
    return (condition, *ids_in(inputs))


def is_unwanted(run: RunState, attempt: Attempt) -> bool:
    """Whether the planner has asked for this very start to be stopped."""
    return any(attempt.order == other.order for other in run.unwanted)


def decided(run: RunState, event: Event) -> RunState:
    """Queue the planner's starts, or note how it wants the run to end."""
    run, data = run.copy(), event.data
    run.decided_turn, run.ending = run.turn, None
    if "steps" in data:
        again, handed = "again" in data, data.get("inputs")
        sees = frozenset(data["sees"]) if "sees" in data else None
        if stop := data.get("stop"):
            run.queue = tuple(request for request in run.queue if request.step not in stop)
            run.unwanted = tuple(a for a in run.attempts.values() if a.step in stop)
        queue, at_most = [*run.queue], data.get("at_most")
        for position, step in enumerate(data["steps"]):
            given = tuple(handed[position]) if handed else ()
            queue.append(Request(step, run.turn, again, given, sees, at_most, "as_planned" in data))
        run.queue = tuple(queue)
        run.turn += not (queue or run.attempts)  # It has stopped all that there was to wait for.
    elif data["decision"] == "finish":
        run.queue, run.ending = (), Ending(Status.COMPLETED, data["reason"], data["result"])
    elif data["decision"] == "give_up":
        run.queue, run.ending = (), Ending(Status.STUCK, data["reason"], soft=True)
    if "memo" in data:
        run.memo = data["memo"]
    if "plan" in data:
        run.plan, run.followed = Plan.from_dict(data["plan"]), ()
    if "values" in data:
        run.board = _with_handed(run.board, data)
    if PLANNER in run.calls:
        run.calls = without(run.calls, PLANNER)
    return run


def planner_failed(run: RunState, event: Event) -> RunState:
    """End a run whose planner raised, or decided what can't be done."""
    error = event.data["error"]
    ending = Ending(Status.FAILED, error["message"], error=error)
    return evolve(run, queue=(), ending=ending, calls=without(run.calls, PLANNER))


def condition_evaluated(run: RunState, event: Event) -> RunState:
    """Keep a verdict, or the error that came in its place."""
    key = verdict_key(event.data["condition"], event.data["inputs"])
    board = _with_handed(run.board, event.data) if "values" in event.data else run.board
    verdicts = {**run.verdicts, key: event.data | {"seq": event.seq}}
    # A verdict that only confirms an earlier one changes no plan.
    is_as_before = run.verdicts.get(key, {}).get("holds", ...) is event.data.get("holds")
    return evolve(run, board=board, verdicts=verdicts, plan=run.plan if is_as_before else None)


def step_dropped(run: RunState, event: Event) -> RunState:
    """Forget a start whose preconditions lapsed while it waited."""
    queue = _dequeued(run.queue, event.data.get("position", 0))
    return evolve(run, queue=queue, turn=run.turn + 1, plan=None)


def step_started(run: RunState, event: Event) -> RunState:
    """Begin an attempt, or take up one that had a setback; only a new one counts as an action."""
    run, data = run.copy(), event.data
    inputs, effect, retired = data["inputs"], data.get("effect", ""), run.board.retired
    attempt = Attempt(data["attempt"], data["step"], event.seq, inputs, effect=effect)
    if "uses" in data or run.board.kept:
        kept = frozenset(id for id in ids_in(inputs) if id in retired)
        attempt = attempt._replace(uses=frozenset(data.get("uses", ())), kept=kept)
    run.queue = _dequeued(run.queue, data["position"]) if "position" in data else run.queue[1:]
    run.attempts = {**run.attempts, attempt.id: attempt}
    if "resumed" in data:
        run.past = taken_up(run.past, attempt)
    else:
        run.actions += 1
    return run


def taken_up(pasts: Mapping[str, Past], attempt: Attempt) -> Mapping[str, Past]:
    """The steps' pasts, once an attempt that had a setback is under way again."""
    past = pasts[attempt.step]
    setbacks = tuple(ended for ended in past.setbacks if ended.attempt.id != attempt.id)
    return {**pasts, attempt.step: past._replace(setbacks=setbacks)}


def step_retried(run: RunState, event: Event) -> RunState:
    """Count a failed try, and give the next one fresh model calls."""
    id = event.data["attempt"]
    count = run.calls.get(id, {}).get(RETRIED, {}).get("count", 0) + 1
    calls = _for_another_try(run.calls, id)
    return evolve(run, calls={**calls, id: {**calls[id], RETRIED: {"count": count}}})


def step_finished(run: RunState, event: Event) -> RunState:
    """Put a step's results and flags on the board, and retire what they replace."""
    run, data = run.copy(), event.data
    run.attempts = attempts = {**run.attempts}
    attempt = attempts.pop(data["attempt"])
    step = attempt.step
    commits = data.get("commits")
    carries = attempt.uses | {attempt.id} if commits else attempt.uses
    values: list[Value] = []
    ids: tuple[str | None, ...] = ()
    for place, record in enumerate(data["values"]):
        id = f"{event.seq}.{place}"
        if record:
            values.append(Value(id, attempt.order, record, step, attempt.inputs, place, carries))
        ids += (id if record else None,)
    posts = carries if commits == "posts" else attempt.uses
    ended = Ended(
        attempt, "empty" if "empty" in data else "done", ids, "tuple" in data, None, posts
    )
    past = run.past.get(step, NO_PAST)
    run.past = pasts = {**run.past}
    pasts[step] = Past((*past.returns, ended), past.setbacks, past.closed)
    run.board = run.board.adding(values)
    run.history += (ended,)
    run.followed += (step,)
    run.turn += 1
    if attempt.id in run.calls:
        run.calls = without(run.calls, attempt.id)
    if run.unsettled:
        run.unsettled = _once_settled(run, attempt)
    if commits:
        # Whatever uses this result also uses those that it was made from.
        others = {s: e for s, e in run.commitments.items() if e.attempt.id not in attempt.uses}
        run.commitments, run.board = {**others, step: ended}, run.board.keeping(values)
        if run.ending and run.ending.status is Status.COMPLETED:  # Its result doesn't use this.
            run.ending = None
    if "flags" in data or "surprise" in data:
        run = _with_consequences(run, values, ended, event)
    return run


def step_failed(tree: TreeState, event: Event) -> TreeState:
    """End an attempt without a result, and close the questions that it had open."""
    run, data = tree.runs[event.run_id], event.data
    attempt, status = run.attempts[data["attempt"]], data["status"]
    ended = Ended(attempt._replace(waits_on=(), refusal=None), status, error=data["error"])
    past = run.past.get(attempt.step, NO_PAST)
    closed = past.closed if status == "cancelled" else ended
    moot = {
        id: asked._replace(is_open=False)
        for id, asked in tree.questions.items()
        if asked.is_open and asked.run_id == run.id and asked.data["scope"] == attempt.id
    }
    calls = _for_another_try(run.calls, attempt.id, keep_replies=status == "cancelled")
    kept = {
        key: call for key, call in calls[attempt.id].items() if call.get("question") not in moot
    }
    unsettled = run.unsettled
    if "unsettled" in data:
        unsettled = {**unsettled, attempt.id: attempt}
    elif "did_nothing" in data:
        unsettled = _once_settled(run, attempt)
    if "did_nothing" in data or "lapsed" in data:
        kept = {key: call for key, call in kept.items() if not _is_about_entry(key)}
    # What the planner's own decision cancels is no news to it, while it has more to wait for.
    is_stopped = is_unwanted(run, attempt) and (run.queue or len(run.attempts) > 1)
    is_news = status != "cancelled" or not (run.ending or is_stopped)
    run = evolve(
        run,
        attempts=without(run.attempts, attempt.id),
        calls={**calls, attempt.id: kept},
        history=(*run.history, ended),
        past={**run.past, attempt.step: Past(past.returns, (*past.setbacks, ended), closed)},
        turn=run.turn + is_news,
        plan=None,
        ending=_ending_after(run.ending, data),
        unsettled=unsettled,
        surprised_at=event.seq,
    )
    return evolve(tree, runs={**tree.runs, run.id: run}, questions={**tree.questions, **moot})


def _is_about_entry(call: str) -> bool:
    """An approval is for one execution, and a doubt is about one that may have had an effect."""
    return call in (CONFIRM, ENTERED) or call.startswith("doubt:")


def _ending_after(ending: Ending | None, failure: Data) -> Ending | None:
    """A person's refusal outranks a failure, which outranks a result."""
    status = _STOPS_AS.get(failure["status"], Status.FAILED)
    is_open = ending is None or ending.soft
    if failure.get("stops") and (is_open or (ending and ending.drains)):
        return Ending(status, error=failure["error"])
    if "halts" in failure and (is_open or (ending and ending.status is Status.COMPLETED)):
        return Ending(status, error=failure["error"], drains=True)
    return ending


def _once_settled(run: RunState, attempt: Attempt) -> Mapping[str, Attempt]:
    """The unsettled attempts, less this one and those that it has redone on corrected inputs."""
    return {
        id: other
        for id, other in run.unsettled.items()
        if id != attempt.id and not (other.step == attempt.step and other.is_outdated(run.board))
    }


def _with_handed(board: Board, data: Data) -> Board:
    """Values that a planner hands over are found by id alone."""
    given = [Value(id, 0, record) for id, record in data["values"].items()]
    return board.adding(given, binds=False)


def _with_consequences(run: RunState, made: list[Value], ended: Ended, event: Event) -> RunState:
    """Set a finished step's flags, and drop the values, verdicts and plan that it has outdated."""
    data, board, attempt = event.data, run.board, ended.attempt
    flags, superseded = [], []
    for name, is_set in data.get("flags", {}).items():
        record = {"type": "bool", "data": is_set, "keys": [flag_key(name)]}
        id = f"{event.seq}.{name}"
        flags.append(Value(id, attempt.order, record, attempt.step, attempt.inputs, 0, ended.posts))
        settings = sorted((*board.fresh.get(flag_key(name), ()), flags[-1]), key=lambda v: v.order)
        superseded += [setting.id for setting in settings[:-1]]
    board = board.adding(flags)
    if "born_stale" in data:
        board = board.retiring((), [value.id for value in (*made, *flags)])
    elif superseded or "replaces" in data:
        board = board.retiring([*superseded, *data.get("replaces", ())], data.get("stale", ()))
    recheck = data.get("recheck", ())
    verdicts = {key: verdict for key, verdict in run.verdicts.items() if key[0] not in recheck}
    run = evolve(run, board=board, verdicts=verdicts)
    return evolve(run, plan=None, surprised_at=event.seq) if "surprise" in data else run


def _for_another_try(
    calls: Mapping[str, Mapping[str, Data]], scope: str, *, keep_replies: bool = False
) -> Mapping[str, Mapping[str, Data]]:
    """Side effects that took place stand. Replies and errors are had anew; children go on."""
    made = calls.get(scope, {})
    # A call that failed, and went through when the code tried again, is not made a third time.
    last_success = dict(key.rsplit(":", 1) for key, call in made.items() if "result" in call)

    def is_had_anew(key: str, call: Data) -> bool:
        same, _, number = key.rpartition(":")
        is_made_good = same in last_success and int(number) < int(last_success[same])
        return "reply" in call or ("error" in call and not is_made_good)

    kept = {
        key: {**call, "reopen": True} if "child" in call else call
        for key, call in made.items()
        if key != RETRIED and (keep_replies or not is_had_anew(key, call))
    }
    return {**calls, scope: kept}


def _dequeued(queue: tuple[Request, ...], position: int) -> tuple[Request, ...]:
    return queue[:position] + queue[position + 1 :]
