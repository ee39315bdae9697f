"""A run's plans, blackboard, tools and models, as its journal has them."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from goalward._cli.narration import dollars, shortened, spell_tool_call, spell_value
from goalward._execution.snapshot import Run
from goalward._journal.events import payload_of
from goalward._journal.payloads import ModelCalled, Payload
from goalward._journal.view.parts import RunView, ValueView
from goalward._journal.view.tree import TreeView
from goalward._journal.wording import narrate, verdict_line

_REMARKS = {"COMPLETED": "", "RETURNED_NONE": " (empty)"}


def plans(run: Run[Any]) -> Iterator[str]:
    """Each plan or choice in turn, and what came of them, for a run and its subagents."""
    for each, indent in _nested(TreeView(run.events).root):
        yield f"{indent}{each.agent} ({each.planner}): {each.status}"
        yield from (f"{indent}  {line}" for d in each.decisions if (line := narrate(d.event)))
        taken = {
            tried.ending.seq: step.name + _REMARKS.get(tried.status, f" ({tried.status.lower()})")
            for step in each.steps.values()
            for tried in step.tries
            if tried.ending and tried.ending.kind != "step_retried"
        }
        names = [taken[seq] for seq in sorted(taken)]
        names += [f"{step.name} (unfinished)" for step in each.steps.values() if not step.is_over]
        yield f"{indent}  took: {', '.join(names) or 'no step'}"


def blackboard(run: Run[Any]) -> Iterator[str]:
    """Every value with its origin, then the conditions and what `ctx.bind` kept."""
    for each, indent in _nested(TreeView(run.events).root):
        values = each.values.values()
        lines = [_entry(value) for value in values if value.kind not in ("condition", "bound")]
        verdicts = {v.record["name"]: v.record["data"] for v in values if v.kind == "condition"}
        lines += [f"condition {verdict_line(*verdict)}" for verdict in verdicts.items()]
        lines += [f"bound {key}: {shortened(data)}" for key, data in _bound(each).items()]
        yield f"{indent}{each.agent}"
        yield from (f"{indent}  {line}" for line in lines or ["(empty)"])


def tools(run: Run[Any]) -> list[str]:
    """For each step, the tools that its model was offered, and the calls that were made."""
    by_step: dict[str, list[str]] = {}
    for step, payload in _calls(run):
        if payload[0] == "model_called" and payload[1]["tools"]:
            lines = by_step.setdefault(step, [])
            if (offer := f"  offered: {', '.join(payload[1]['tools'])}") not in lines:
                lines.append(offer)
        elif payload[0] == "tool_called":
            by_step.setdefault(step, []).append(f"  {spell_tool_call(payload[1])}")
    listed = [line for step, lines in by_step.items() for line in (step, *lines)]
    return listed or ["The run used no tools."]


def models(run: Run[Any]) -> list[str]:
    """The requests of each step to each model."""
    calls: dict[tuple[str, str], list[ModelCalled]] = {}
    for step, payload in _calls(run):
        if payload[0] == "model_called":
            calls.setdefault((payload[1]["model"], step), []).append(payload[1])
    if not calls:
        return ["No model call has finished in this run."]
    rows = [(*names, *_totals(each)) for names, each in calls.items()]
    total = ("all", "", *_totals([call for each in calls.values() for call in each]))
    heading = ("MODEL", "STEP", "CALLS", "TOKENS", "COST", "SECONDS")
    return table([heading, *rows, *[total] * (len(rows) > 1)])


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows, in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _nested(run: RunView, indent: str = "") -> Iterator[tuple[RunView, str]]:
    yield run, indent
    for child in (child for step in run.steps.values() for child in step.children):
        yield from _nested(child, f"{indent}  ")


def _calls(run: Run[Any]) -> Iterator[tuple[str, Payload]]:
    runs = TreeView(run.events).runs.values()
    calls = (c for r in runs for step in (r.planning, *r.steps.values()) for c in step.calls)
    for call in sorted(calls, key=lambda call: call.event.seq):
        yield " > ".join([*call.event.path, call.parent.parent.name]), payload_of(call.event)


def _bound(run: RunView, before: float = inf) -> dict[str, Any]:
    """A child starts with what its parent had bound by then."""
    own = (v.record for v in run.values.values() if v.kind == "bound" and v.since < before)
    inherited = _bound(run.parent.parent, run.events[0].seq) if run.parent else {}
    return inherited | {record["name"]: record["data"] for record in own}


def _entry(value: ValueView) -> str:
    record, origin = value.record, f"from {value.step.name}" if value.step else "given"
    flag = value.kind == "flag" and f"flag {record['name']} is {shortened(record['data'])}"
    return f"{flag or spell_value(record)}  ({', '.join(filter(None, [origin, value.fate]))})"


def _totals(calls: list[ModelCalled]) -> tuple[str, str, str, str]:
    failed = sum("error" in call for call in calls)
    about = "about " * any(call.get("estimated", False) for call in calls)
    prices = [call["usd"] for call in calls if call["usd"] is not None]
    return (
        f"{len(calls)}" + f" ({failed} failed)" * bool(failed),
        f"{about}{sum(call['tokens'] for call in calls)}",
        dollars(sum(prices)) if len(prices) == len(calls) else "no price",
        f"{sum(call['seconds'] for call in calls):.1f}",
    )
