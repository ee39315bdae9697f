"""A run's plans, blackboard, tools and models, as its journal has them."""

from collections.abc import Iterator, Sequence
from typing import Any

from goalward._cli.narration import narrate
from goalward._cli.show import dollars, shortened, spell_value
from goalward._declarations.type_names import is_flag_key, label
from goalward._execution.snapshot import Run
from goalward._journal.events import Data, Event
from goalward._kernel.board import Value


def plans(run: Run[Any], indent: str = "") -> Iterator[str]:
    """Each plan or choice in turn, and what came of them, for a run and its subagents."""
    state = run._state
    yield f"{indent}{run.agent} ({state.planner}): {run.status}"
    decisions = (e for e in run.events if e.run_id == run.id and e.kind == "decided")
    yield from (f"{indent}  {line}" for line in map(narrate, decisions) if line)
    taken = [e.attempt.step + f" ({e.status})" * (e.status != "done") for e in state.history]
    taken += [f"{attempt.step} (unfinished)" for attempt in state.attempts.values()]
    yield f"{indent}  took: {', '.join(taken) or 'no step'}"
    for child in run.children:
        yield from plans(child, f"{indent}  ")


def blackboard(run: Run[Any], indent: str = "") -> Iterator[str]:
    """Every value with its origin, then the conditions and what `ctx.bind` kept."""
    state = run._state
    lines = [_entry(v, state.board.retired.get(v.id)) for v in state.board.values.values()]
    tests = (e for e in run.events if e.run_id == run.id and e.kind == "condition_evaluated")
    lines += {event.data["condition"]: f"condition {narrate(event)}" for event in tests}.values()
    lines += [f"bound {key}: {shortened(record['data'])}" for key, record in state.bound.items()]
    yield f"{indent}{run.agent}"
    yield from (f"{indent}  {line}" for line in lines or ["(empty)"])
    for child in run.children:
        yield from blackboard(child, f"{indent}  ")


def tools(run: Run[Any]) -> list[str]:
    """For each step, the tools that its model was offered, and the calls that were made."""
    by_step: dict[str, list[str]] = {}
    for event in run.events:
        data = event.data
        if event.kind == "model_called" and data["tools"]:
            lines = by_step.setdefault(_step(event), [])
            if (offer := f"  offered: {', '.join(data['tools'])}") not in lines:
                lines.append(offer)
        elif event.kind == "tool_called":
            end = (
                f"failed: {data['error']}" if "error" in data else f"→ {shortened(data['result'])}"
            )
            call = f"  {data['tool']} {shortened(data['arguments'])} {end}"
            by_step.setdefault(_step(event), []).append(call)
    listed = [line for step, lines in by_step.items() for line in (step, *lines)]
    return listed or ["The run used no tools."]


def models(run: Run[Any]) -> list[str]:
    """The requests of each step to each model."""
    calls: dict[tuple[str, str], list[Data]] = {}
    for event in run.events:
        if event.kind == "model_called":
            calls.setdefault((event.data["model"], _step(event)), []).append(event.data)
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


def _entry(value: Value, retired: str | None) -> str:
    is_flag = is_flag_key(value.keys[0]) if value.keys else False
    flag = f"flag {label(value.keys[0])} is {shortened(value.record['data'])}" if is_flag else ""
    origin = f"from {value.step}" if value.step else "given"
    return f"{flag or spell_value(value.record)}  ({', '.join(filter(None, [origin, retired]))})"


def _step(event: Event) -> str:
    return " > ".join([*event.path, event.data["scope"].partition("#")[0]])


def _totals(calls: list[Data]) -> tuple[str, str, str, str]:
    failed = sum("error" in call for call in calls)
    about = "about " * any(call.get("estimated", False) for call in calls)
    is_priced = all(call["usd"] is not None for call in calls)
    return (
        f"{len(calls)}" + f" ({failed} failed)" * bool(failed),
        f"{about}{sum(call['tokens'] for call in calls)}",
        dollars(sum(call["usd"] for call in calls)) if is_priced else "no price",
        f"{sum(call['seconds'] for call in calls):.1f}",
    )
