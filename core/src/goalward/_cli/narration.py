"""An event in a line of plain words, for a pipe or a log."""

from datetime import datetime

from goalward._journal.events import Data, Event
from goalward._journal.wording import SETBACKS, brief, listed
from goalward.planning import Plan


def narrate(event: Event) -> str | None:
    """What happened, or `None` for an event that is only bookkeeping."""
    data = event.data
    match event.kind:
        case "run_started":
            return f"run {event.run_id} started under {data['planner']}"
        case "run_resumed":
            return f"run {event.run_id} resumed"
        case "run_stopped":
            return data["status"].lower().replace("_", " ")  # type: ignore[no-any-return]
        case "decided":
            return _decision(data)
        case "condition_evaluated":
            return f"{data['condition']} is {str(data.get('holds', 'unknown')).lower()}"
        case "step_started":
            return f"{data['step']} started"
        case "step_finished":
            return f"{data['step']} → {results(data)}"
        case "step_failed":
            return f"{data['step']} {setback(data)}"
        case "step_retried":
            return (
                f"{data['attempt'].partition('#')[0]} is retried after {first_line(data['error'])}"
            )
        case "model_called":
            outcome = (
                f"failed: {data['error']}" if "error" in data else f"took {data['tokens']} tokens"
            )
            return f"{data['model']} {outcome}"
        case "tool_called":
            return f"tool {data['tool']} " + (
                f"failed: {data['error']}" if "error" in data else "was called"
            )
        case "progress":
            return f"{data['step']}: {data['text']}"
        case "question_asked":
            return f"question {data['question']}: {data['message']}"
        case "question_answered":
            verdict = (
                "answered" if "value" in data else "approved" if data["accepted"] else "declined"
            )
            return f"question {data['question']} {verdict}" + (
                f" by {data['by']}" if data["by"] else ""
            )
    return None


def results(data: Data) -> str:
    """What a finished step made."""
    return listed(brief(record) for record in data["values"] if record) or "None"


def setback(data: Data) -> str:
    """Why a step has no result."""
    return f"{SETBACKS[data['status']]}: {first_line(data['error'])}"


def first_line(error: Data) -> str:
    """An error's opening line, and where it came from."""
    place = f" ({error['where']})" if "where" in error else ""
    return f"{error['message'].partition(chr(10))[0]}{place}"


def local_time(at: datetime) -> str:
    """A moment, in the user's time zone."""
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S %z")


def _decision(data: Data) -> str | None:
    if "plan" in data:
        return f"plan: {Plan.from_dict(data['plan'])}" if data["plan"]["actions"] else None
    if data["decision"] == "start" and data["reason"] and not data.get("as_planned"):
        return f"chose {listed(data['steps'])}: {data['reason']}"
    return None
