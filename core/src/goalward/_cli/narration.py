"""Events, values and times at the length that `show` and the shell give them."""

import json
from datetime import datetime
from typing import Any

from goalward._declarations.values import Record
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import ToolCalled
from goalward._journal.wording import listed, narrate, setback_line

_LONGEST_VALUE = 400


def in_full(event: Event) -> list[str]:
    """An event's lines beneath its step or run. Most kinds have just the line of `narrate`."""
    line, when = narrate(event), local_time(event.at)
    match payload_of(event):
        case "run_started", started:
            return [f"given {spell_value(record)}" for record in started["inputs"]]
        case "run_resumed", resumed:
            return [f"resumed at {when}", *(f"given {spell_value(r)}" for r in resumed["inputs"])]
        case "run_stopped", stop if stop["status"] == "WAITING":
            return []  # The question says so, beneath its step.
        case "decided", decided:
            steps = listed(decided.get("steps", ()), most=50)
            choice = f"{decided['decision'].replace('_', ' ')} {steps}".strip()
            reason = decided["reason"] or ("as planned" if decided.get("as_planned") else None)
            why = "; ".join(filter(None, [reason, line if "plan" in decided else None]))
            return [f"decided to {choice}{': ' if why else ''}{why}"]
        case "planner_failed", fault:
            return [f"the planner failed: {fault['error']['message']}"]
        case "step_started", start:
            return [f"taken up again at {when}"] if start.get("resumed") else []
        case "step_dropped", dropped:
            return [f"{dropped['step']} was dropped: {dropped['reason']}"]
        case "step_finished", done:
            return [f"→ {spell_value(record)}" for record in done["values"] if record] or ["→ None"]
        case "step_failed", failed:
            return [setback_line(failed["status"], failed["error"])]
        case "model_called", reply if "error" not in reply:
            cost = "no price" if reply["usd"] is None else dollars(reply["usd"])
            took = f"{reply['tokens']} tokens, {cost}, {reply['seconds']:.1f} s"
            return [f"model {reply['model']}: {took}"]
        case "tool_called", used:
            return [f"tool {spell_tool_call(used)}"]
        case "question_asked", asked:
            values = [f"  {name}: {as_json(value)}" for name, value in asked["values"].items()]
            return [f"{line} (asked at {when})", *values]
        case "deadline_passed", _:
            return [f"the time was up at {when}"]
        case "signal_received", signal:
            return [f"signal {spell_value(signal['value'])} came at {when}"]
        case "undo_finished", _:
            return [f"done at {when}"]
        case "question_answered", answer:
            filled = [f"  {spell_value(answer['value'])}"] if "value" in answer else []
            return [f"{line} at {when}", *filled]
    return [line] if line else []


def spell_tool_call(used: ToolCalled) -> str:
    """A tool's name, its arguments, and what came of them."""
    outcome = f"failed: {used['error']}" if "error" in used else f"→ {shortened(used['result'])}"
    return f"{used['tool']} {shortened(used['arguments'])} {outcome}"


def spell_value(record: Record) -> str:
    """A stored value, with its name and type."""
    name = f"{record['name']}: " if record.get("name") else ""
    return f"{name}{record['type']} {shortened(record['data'])}"


def shortened(data: Any) -> str:
    """JSON, cut short if it is long."""
    text = as_json(data)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (--json has it all)"


def as_json(data: Any) -> str:
    """JSON on one line, for a person to read."""
    return json.dumps(data, ensure_ascii=False)


def dollars(usd: float) -> str:
    """A cost, with no needless zeros."""
    return f"${usd:.6f}".rstrip("0").rstrip(".")


def local_time(at: datetime) -> str:
    """A moment, in the user's time zone."""
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S %z")
