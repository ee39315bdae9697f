"""Names and attributes, by the GenAI conventions. Only names, counts and statuses belong here."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeAlias

from goalward import Event
from goalward_otel._spans import Span

Attributes: TypeAlias = dict[str, Any]

NOTES = {
    "cancel_requested": (),
    "condition_evaluated": ("condition", "holds"),
    "deadline_passed": ("wait",),
    "progress": (),
    "question_answered": ("question", "accepted"),
    "question_asked": ("question", "kind", "approver", "until"),
    "signal_delivered": ("wait",),
    "signal_received": (),
    "step_dropped": ("step",),
    "step_retried": (),
    "suspended": (),
    "undo_requested": ("attempts",),
    "wait_started": ("wait", "signal", "until"),
}
"""The kinds of event that are events of a span, each with the parts of its data that it shows."""

_FAILURES = ("failed", "stuck", "unavailable", "interrupted")


def invocation(agent: str) -> tuple[str, Attributes]:
    """What a sampler is told of a run."""
    return _operation("invoke_agent", agent, {"gen_ai.agent.name": agent})


def describe(span: Span) -> tuple[str, Attributes]:
    """A span's name and attributes. Those that are `None` don't apply."""
    opening, data = span.opening.data, span.ending.data if span.ending else {}
    agent, status = span.opening.path[-1], _status(span)
    match span.subject:
        case "run":
            name, own = invocation(agent)
            own |= {"goalward.planner": opening["planner"], "goalward.goals": opening["goals"]}
        case "plan":
            name, own = _operation("plan", agent, _decision(opening, data))
        case "step":
            name = (
                f"{'undo' if span.opening.kind == 'undo_started' else 'action'} {opening['step']}"
            )
            own = {"goalward.step": opening["step"], "goalward.attempt": opening["attempt"]}
        case "model":
            provider, model = _provider_and_model(data["model"])
            name, own = _operation("chat", model, _request(provider, model, data))
        case "tool":
            tool = {"gen_ai.tool.name": opening["tool"], "gen_ai.tool.type": "function"}
            name, own = _operation("execute_tool", opening["tool"], tool)
    shared = {
        "gen_ai.agent.name": agent,
        "goalward.run.id": span.opening.run_id,
        "goalward.status": status,
    }
    failure = {"error.type": status} | _error(span.ending) if status in _FAILURES else {}
    return name, own | shared | failure


def describe_note(event: Event) -> Attributes:
    """The attributes of an event of a span."""
    return {f"goalward.{part}": event.data.get(part) for part in NOTES[event.kind]} | _error(event)


def finish_reason(call: dict[str, Any]) -> str:
    """Why a model's reply ended."""
    if call.get("cut_off") or call.get("withheld"):
        return "length" if call.get("cut_off") else "content_filter"
    if call.get("left_early"):
        return "cancelled"
    return "tool_call" if call["reply"].get("tool_calls") else "stop"


def _operation(operation: str, target: str, attributes: Attributes) -> tuple[str, Attributes]:
    return f"{operation} {target}", {"gen_ai.operation.name": operation, **attributes}


def _status(span: Span) -> str | None:
    if span.ending is None:
        return span.status
    data = span.ending.data
    return str(data.get("status") or ("failed" if "error" in data else "completed")).lower()


def _error(event: Event | None) -> Attributes:
    error = event.data.get("error") if event else None
    if event is None or not error:
        return {}
    if isinstance(error, dict):
        kind, where = error.get("type"), error.get("where")
    elif event.kind == "model_called":
        # The text starts with the exception's class, unless the reply itself was refused.
        head = error.partition(":")[0]
        kind, where = head if head.isidentifier() else None, None
    else:
        kind, where = event.data.get("error_type"), None
    return {"error.type": kind or "_OTHER", "goalward.error.where": where}


def _decision(opening: dict[str, Any], data: dict[str, Any]) -> Attributes:
    plan = data.get("plan", {})
    return {
        "goalward.planner": opening["planner"],
        "goalward.decision": data.get("decision"),
        "goalward.steps": data.get("steps"),
        "goalward.plan.actions": plan.get("actions"),
        "goalward.plan.cost": plan.get("cost"),
    }


def _request(provider: str, model: str, data: dict[str, Any]) -> Attributes:
    return {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.request.stream": True if "pieces" in data else None,
        "gen_ai.response.finish_reasons": [finish_reason(data)] if "reply" in data else None,
        "gen_ai.usage.input_tokens": data.get("input_tokens"),
        "gen_ai.usage.output_tokens": data.get("output_tokens"),
        "goalward.usd": None if data["usd"] is None else float(data["usd"]),
    }


def _provider_and_model(model: str) -> tuple[str, str]:
    """A model that was given as an object has no prefix, but may have a colon: `qwen3:8b`."""
    prefix, _, name = model.partition(":")
    return (prefix, name) if name and prefix in _plugins() else ("unknown", model)


@cache
def _plugins() -> set[str]:
    return entry_points(group="goalward").names
