"""Applies the events of what a step calls on: models, tools, people and children."""

from goalward._declarations.vocabulary import Status, Usage
from goalward._journal.events import Data, Event
from goalward._kernel.state import BUDGET, ENTERED, PLANNER, Asked, RunState, TreeState, evolve


def with_call(run: RunState, scope: str, call: str, record: Data) -> RunState:
    """The run, with a record that answers a call if it is made again."""
    return evolve(run, calls={**run.calls, scope: {**run.calls.get(scope, {}), call: record}})


def with_runs(tree: TreeState, *runs: RunState) -> TreeState:
    """The tree, with some of its runs changed or added."""
    return evolve(tree, runs={**tree.runs, **{run.id: run for run in runs}})


def woken(run: RunState, cause: str) -> RunState:
    """The run, with the attempts that waited on a question, a child or the budget at work again."""
    ready = {
        id: attempt._replace(waits_on=(), refusal=None)
        for id, attempt in run.attempts.items()
        if cause in attempt.waits_on
    }
    return evolve(run, attempts={**run.attempts, **ready}) if ready else run


def set_going(tree: TreeState, run_id: str, event: Event) -> TreeState:
    """The tree, with a run and its ancestors running. Time spent stopped is not charged."""
    if tree.runs[tree.root].status is not Status.RUNNING:
        tree = evolve(tree, working_since=event.at)
    going = [evolve(run, status=Status.RUNNING, stop=None) for run in tree.lineage(run_id)]
    if event.kind == "question_answered" or tree.runs[run_id].stop:
        going = [evolve(run, waited_at=event.seq) for run in going]
    return with_runs(tree, *going)


def called(run: RunState, event: Event) -> RunState:
    """Keep the result of a call."""
    return with_call(run, event.data["scope"], event.data["call"], event.data)


def entry_mark(call: str) -> str:
    """The key under which an attempt's records say that a gated tool or `ctx.once` has begun."""
    return f"{ENTERED}:{call}"


def call_ended(run: RunState, event: Event) -> RunState:
    """Keep the outcome of a call, which is then in no doubt."""
    return _with_entry_ended(called(run, event), event, "returned")


def once_raised(run: RunState, event: Event) -> RunState:
    """A function that raised may be called again."""
    return _with_entry_ended(run, event, event.data["error"])


def _with_entry_ended(run: RunState, event: Event, how: str) -> RunState:
    scope, mark = event.data["scope"], entry_mark(event.data["call"])
    entry = run.calls.get(scope, {}).get(mark)
    return with_call(run, scope, mark, entry | {"ended": how}) if entry else run


def streamed_mark(call: str) -> str:
    """The key under which an attempt's records say that a call has streamed some text."""
    return f"streamed:{call}"


def text_streamed(run: RunState, event: Event) -> RunState:
    """Keep only that the call has begun to stream, in case it has to start again."""
    scope, mark = event.data["scope"], streamed_mark(event.data["call"])
    return run if mark in run.calls.get(scope, ()) else with_call(run, scope, mark, {"begun": True})


def bound(run: RunState, event: Event) -> RunState:
    """Keep what `ctx.bind` set."""
    return evolve(run, bound={**run.bound, event.data["key"]: event.data["value"]})


def model_called(tree: TreeState, event: Event) -> TreeState:
    """Keep a model's reply, and charge for it."""
    run, data = tree.runs[event.run_id], event.data
    usage = Usage(0, data["tokens"], data["usd"] or 0.0)
    if "reply" in data:
        run = called(run, event)
    tree = with_runs(tree, evolve(run, model_usage=run.model_usage + usage))
    unpriced = data["model"] if data["usd"] is None else tree.unpriced
    return evolve(tree, model_usage=tree.model_usage + usage, unpriced=unpriced)


def suspended(tree: TreeState, event: Event) -> TreeState:
    """Set an attempt aside until one of the things that it waits on is settled."""
    run, data = tree.runs[event.run_id], event.data
    if data["scope"] == PLANNER:
        return with_runs(tree, evolve(run, planner_refusal=data["refusal"]))
    # Code that stops to wait is not cut off at an unknown point, so it is in no doubt.
    for key in data.get("pauses", ()):
        entry = run.calls[data["scope"]][key] | {"paused": True}
        tree = with_runs(tree, run := with_call(run, data["scope"], key, entry))
    causes = tuple(data["on"])
    if not all(_is_pending(tree, run, cause) for cause in causes):
        return tree
    attempt = run.attempts[data["scope"]]._replace(waits_on=causes, refusal=data["refusal"])
    return with_runs(tree, evolve(run, attempts={**run.attempts, attempt.id: attempt}))


def question_asked(tree: TreeState, event: Event) -> TreeState:
    """Open a question."""
    data, id = event.data, event.data["question"]
    run = with_call(tree.runs[event.run_id], data["scope"], data["call"], {"question": id})
    questions = {**tree.questions, id: Asked(id, run.id, data)}
    return evolve(with_runs(tree, run), questions=questions)


def question_answered(tree: TreeState, event: Event) -> TreeState:
    """Close a question, and wake whatever waited for it."""
    id = event.data["question"]
    answered = tree.questions[id]._replace(answer=event.data, is_open=False)
    tree = evolve(tree, questions={**tree.questions, id: answered})
    return set_going(with_runs(tree, woken(tree.runs[event.run_id], id)), event.run_id, event)


def _is_pending(tree: TreeState, run: RunState, cause: str) -> bool:
    if cause in tree.questions:
        return tree.questions[cause].is_open
    return cause == BUDGET or cause in run.live_children
