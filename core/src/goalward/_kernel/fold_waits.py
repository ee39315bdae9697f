"""Applies the events of waiting: for a person, a time or a signal."""

from datetime import datetime
from heapq import heappush

from goalward._journal import payloads
from goalward._kernel.state import Asked, RunState, TreeState
from goalward._kernel.transitions import calls_for, close_question, note_call, set_going, wake


def question_asked(tree: TreeState, run: RunState, data: payloads.QuestionAsked) -> None:
    """Open a question."""
    until = datetime.fromisoformat(data["until"]) if "until" in data else None
    asked = tree.questions[data["question"]] = Asked(
        data["question"], run.id, data, tree.now, until, tree.round
    )
    calls = calls_for(run, data["scope"])
    calls.questions[data["call"]] = asked.id
    note_call(calls, data["call"])
    for each in tree.lineage(run):
        each.open_questions[asked.id] = asked
    if until:
        heappush(tree.deadlines, (until, asked.id))


def wait_started(tree: TreeState, run: RunState, data: payloads.WaitStarted) -> None:
    """Open a wait, which is kept as a question that the clock or a signal will answer."""
    what = f"the signal {data['signal']}" if "signal" in data else "a time"
    question = payloads.QuestionAsked(
        scope=data["scope"],
        call=data["call"],
        question=data["wait"],
        kind="confirm",
        message=what,
        schema={},
        values={},
    )
    if "until" in data:
        question["until"] = data["until"]
    if "result" in data:
        question["result"] = data["result"]
    question_asked(tree, run, question)
    (asked := tree.questions[data["wait"]]).wait = data
    tree.open_waits += 1
    if "signal" in data:
        tree.listeners[asked.id] = asked


def question_answered(tree: TreeState, run: RunState, data: payloads.QuestionAnswered) -> None:
    """Close a question, and wake whatever waited for it."""
    asked = tree.questions[data["question"]]
    asked.answer = data
    close_question(tree, asked)
    if (wait := run.waits.get(asked.data["scope"])) and asked.id in wait.on:
        wake(run, asked.data["scope"])
    set_going(tree, run, has_waited=True)


def deadline_passed(tree: TreeState, run: RunState, data: payloads.DeadlinePassed) -> None:
    """End a wait for a time. A question, or a wait for a signal, has then expired."""
    asked = tree.questions[data["wait"]]
    asked.has_expired = asked.wait is None or "signal" in asked.wait
    question_answered(
        tree, run, {"question": asked.id, "accepted": not asked.has_expired, "by": None}
    )


def signal_received(tree: TreeState, _: RunState, data: payloads.SignalReceived) -> None:
    """Keep a signal until a step wants it."""
    tree.signals[tree.seq] = data
    tree.signal_keys.add(data["key"])


def signal_delivered(tree: TreeState, run: RunState, data: payloads.SignalDelivered) -> None:
    """Give a kept signal to a step that waits for it."""
    value = tree.signals.pop(data["signal"])["value"]
    question_answered(
        tree, run, {"question": data["wait"], "accepted": True, "by": None, "value": value}
    )
