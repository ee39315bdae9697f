"""Events and values in few words."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from reprlib import Repr
from typing import Any

from goalward._declarations.values import Record
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import Ask, StepFinished, WaitStarted
from goalward.planning import Plan

SETBACKS = {
    "failed": "failed",
    "unavailable": "could not run",
    "stuck": "came to nothing",
    "declined": "was declined",
    "cancelled": "was cancelled",
}

_SHORT = Repr()
_SHORT.maxstring = _SHORT.maxother = 60
_SHORT.maxlevel = 3
_FIELDS_SHOWN = 6


def narrate(event: Event) -> str | None:
    """What happened, in a line, or `None` for an event that is only bookkeeping."""
    match payload_of(event):
        case "run_started", started:
            return f"run {event.run_id} started under {started['planner']}"
        case "run_resumed", _:
            return f"run {event.run_id} resumed"
        case "run_stopped", stop:
            return stop["status"].lower().replace("_", " ")
        case "decided", decided if "plan" in decided:
            plan = Plan.from_dict(decided["plan"])
            return f"plan: {plan}" if plan.actions else None
        case "decided", decided if decided["decision"] == "start" and not decided.get("as_planned"):
            reason = decided["reason"]
            return f"chose {listed(decided['steps'])}: {reason}" if reason else None
        case "condition_evaluated", test:
            return verdict_line(test["condition"], test.get("holds"))
        case "step_started", start:
            return f"{start['step']} started"
        case "step_finished", done:
            return f"{done['step']} → {results(done)}"
        case "step_failed", failed:
            return f"{failed['step']} {setback_line(failed['status'], failed['error'])}"
        case "step_retried", retry:
            step = retry["attempt"].partition("#")[0]
            return f"{step} is retried after {_first_line(retry['error'])}"
        case "model_called", reply if "error" in reply:
            return f"{reply['model']} failed: {reply['error']}"
        case "model_called", reply:
            return f"{reply['model']} took {reply['tokens']} tokens"
        case "tool_called", used:
            outcome = f"failed: {used['error']}" if "error" in used else "was called"
            return f"tool {used['tool']} {outcome}"
        case "progress", progress:
            return f"{progress['step']}: {progress['text']}"
        case "question_asked", asked:
            return f"question {asked['question']}: {asked['message']}{terms_of(asked)}"
        case "wait_started", wait:
            return wait_line(wait)
        case "deadline_passed", passed:
            return f"the time of {passed['wait']} is up"
        case "signal_received", signal:
            return f"signal {brief(signal['value'])} came"
        case "undo_requested", request if request["order"]:
            steps = (attempt.rpartition("#")[0] for _, attempt in request["order"])
            return f"undoing {listed(steps)}, as {request['reason']}"
        case "undo_finished", undo:
            return f"{undo['step']} was undone"
        case "undo_failed", fault:
            return f"the undo of {fault['step']} {setback_line('failed', fault['error'])}"
        case "question_answered", answer:
            verdict = "approved" if answer["accepted"] else "declined"
            by = f" by {answer['by']}" if answer["by"] else ""
            return (
                f"question {answer['question']} {'answered' if 'value' in answer else verdict}{by}"
            )
    return None


def news_in(event: Event) -> str | None:
    """What an event gives a planner to think about, in words that can follow "after"."""
    match payload_of(event):
        case "run_resumed", _:
            return "the run was resumed"
        case "condition_evaluated", test:
            verdict = f"was {str(test['holds']).lower()}" if "holds" in test else "raised"
            return f"{test['condition']} {verdict}"
        case "step_dropped", dropped:
            return f"{dropped['step']} was dropped: {dropped['reason']}"
        case "step_finished", done:
            return f"{done['step']} returned{' None' if done.get('empty') else ''}"
        case "step_failed", failed:
            return f"{failed['step']} {SETBACKS[failed['status']]}"
    return None


def wait_line(wait: WaitStarted) -> str:
    """Which step waits for what, and until when."""
    signal = f" for the signal {wait['signal']}" if "signal" in wait else ""
    until = f" until {moment(wait['until'])}" if "until" in wait else ""
    return f"{wait['scope'].rpartition('#')[0]} waits{signal}{until}"


def terms_of(question: Ask) -> str:
    """Who may answer a question and until when, in brackets, if it says."""
    until = datetime.fromisoformat(question["until"]) if "until" in question else None
    return spell_terms(question.get("approver"), until)


def spell_terms(approver: str | None, until: datetime | None) -> str:
    """An approver and a deadline, in brackets, if there is either."""
    terms = [f"for {approver}"] if approver else []
    terms += [f"until {moment(until)}"] if until else []
    return f" ({', '.join(terms)})" if terms else ""


def moment(time: str | datetime) -> str:
    """A time of the journal's, to the second."""
    return f"{datetime.fromisoformat(str(time)):%Y-%m-%d %H:%M:%S} UTC"


def verdict_line(condition: str, holds: bool | None) -> str:
    """Whether a condition holds."""
    return f"{condition} is {'unknown' if holds is None else str(holds).lower()}"


def results(done: StepFinished) -> str:
    """What a finished step made."""
    return listed(brief(record) for record in done["values"] if record) or "None"


def brief(record: Record) -> str:
    """A stored value, much as Python would show it, cut to fit a line."""
    data, name = record["data"], record.get("name")
    if not isinstance(data, dict) or record["type"].startswith("dict"):
        if name or record["type"] in ("str", "int", "float", "bool"):
            return f"{name}={_SHORT.repr(data)}" if name else _SHORT.repr(data)
        return f"{record['type']}({_SHORT.repr(data)})"
    fields = [f"{key}={_SHORT.repr(value)}" for key, value in list(data.items())[:_FIELDS_SHOWN]]
    more = ", …" if len(data) > _FIELDS_SHOWN else ""
    return f"{name + '=' if name else ''}{record['type']}({', '.join(fields)}{more})"


def setback_line(status: str, error: Mapping[str, Any]) -> str:
    """Why a step has no result: the first line of its error, and where that came from."""
    return f"{setback_word(status, error)}: {_first_line(error)}"


def setback_word(status: str, error: Mapping[str, Any]) -> str:
    """How a step has come to have no result."""
    return "expired" if "expired" in error else SETBACKS[status]


def _first_line(error: Mapping[str, Any]) -> str:
    place = f" ({error['where']})" if "where" in error else ""
    first = error["message"].partition("\n")[0]
    return f"{first}{place}"


def undone_line(steps: Iterable[str]) -> list[str]:
    """The sentence that lists what has been undone, if anything has."""
    counts = Counter(steps).items()
    names = listed(name if count == 1 else f"{name} ({count} times)" for name, count in counts)
    return [f"Undone: {names}."] if names else []


def listed(items: Iterable[str], conjunction: str = "and", most: int = 6) -> str:
    """`a, b and c`."""
    words = list(dict.fromkeys(items))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)
