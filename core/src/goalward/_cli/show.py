"""`goalward show`."""

import asyncio
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from goalward._cli import options, stored
from goalward._cli.narration import local_time, narrate, setback
from goalward._cli.output import command
from goalward._cli.reporting import describe_run
from goalward._declarations.vocabulary import Status
from goalward._execution.snapshot import Run
from goalward._journal.events import Data, Event, event_to_json, root_of
from goalward._journal.wording import listed
from goalward._platform.platform import Platform

_LONGEST_VALUE = 400


def show(run_id: stored.RunId, store: stored.Store = None, as_json: options.Json = False) -> None:
    """Tell what a run did, and why. It needs none of the agent's code."""

    async def read() -> tuple[Run[Any], bool]:
        async with stored.open_store(store) as platform:
            id = await stored.find_run(platform, run_id)
            run = await platform.get(root_of(id))
            if id != run.id and id not in run._tree.questions:
                run = await platform.get(id)
            return run, await was_cut_off(platform, id)

    with command(as_json) as output:
        run, is_cut_off = asyncio.run(read())
        if as_json:
            events = [json.loads(event_to_json(event)) for event in run.events]
            output.result(None, _tree(run) | {"is_cut_off": is_cut_off, "events": events})
        else:
            output.result("\n".join(report_on(run, is_cut_off)), None)


async def was_cut_off(platform: Platform, id: str) -> bool:
    """Whether a run's tree is running, with no process to drive it."""
    going = await platform.summaries(Status.RUNNING, prefix=root_of(id))
    return any(each.is_cut_off and each.id == root_of(id) for each in going)


def _tree(run: Run[Any]) -> Data:
    return describe_run(run) | {"children": list(map(_tree, run.children))}


def report_on(run: Run[Any], is_cut_off: bool) -> Iterator[str]:
    """A run's story, in lines."""
    events, usage = run.events, run.usage
    calls = [event.data for event in events if event.kind == "model_called"]
    unpriced = listed(call["model"] for call in calls if call["usd"] is None and call["tokens"])
    yield f"Run {run.id}: {run.status}{' (cut off)' * is_cut_off}"
    yield f"Started {local_time(events[0].at)}, updated {local_time(events[-1].at)}"
    yield (
        f"Actions: {usage.actions}, model calls: {len(calls)}, tokens: {usage.tokens}, "
        f"cost: {dollars(usage.usd)}" + f" (no price is known for {unpriced})" * bool(unpriced)
    )
    yield ""
    yield from _Outline(events).sections[run.id].lines()
    yield ""
    if run.status is Status.COMPLETED:
        yield f"Result: {_as_json(run._result_as_json())}"
    else:
        yield run.explain().partition("\n\nSteps so far:")[0].strip()


class _Section(NamedTuple):
    heading: str
    entries: list["str | _Section"]

    def lines(self, depth: int = 0) -> Iterator[str]:
        yield "  " * depth + self.heading
        for entry in self.entries:
            if isinstance(entry, str):
                yield "  " * (depth + 1) + " ".join(entry.splitlines())
            else:
                yield from entry.lines(depth + 1)


class _Outline:
    """Each run's events in order, with what happened inside a step beneath that step."""

    def __init__(self, events: list[Event]) -> None:
        self.sections: dict[str, _Section] = {}
        self._parents: dict[str, str] = {}
        self._interrupted: set[str] = set()
        self._askers: dict[str, str] = {}
        for event in events:
            self._add(event)

    def _add(self, event: Event) -> None:
        data = event.data
        place = self._place(event.run_id, data.get("attempt") or data.get("scope"))
        if event.kind == "run_started":
            parent = data.get("parent") or {}
            is_nested = parent.get("run") in self.sections
            above = self._place(parent["run"], parent["scope"]) if is_nested else None
            self._begin(event.run_id, f"{data['agent']} ({data['planner']})", above)
        elif event.kind == "step_started" and place == event.run_id:
            self._begin(f"{event.run_id}/{data['attempt']}", data["step"], place)
            return
        elif event.kind == "run_resumed":
            self._interrupt_below(event.run_id)
        elif event.kind == "question_asked":
            self._askers[data["question"]] = place
        elif event.kind == "question_answered":
            place = self._askers[data["question"]]
        if told := _told(event):
            self._section(place).entries.extend(told)

    def _begin(self, key: str, heading: str, parent: str | None) -> None:
        self.sections[key] = _Section(heading, [])
        if parent is not None:
            self._parents[key] = parent
            self._section(parent).entries.append(self.sections[key])

    def _interrupt_below(self, run_id: str) -> None:
        below = {run_id}
        for key, parent in self._parents.items():  # Parents come before their children.
            if parent in below:
                below.add(key)
        self._interrupted |= below - {run_id}

    def _section(self, key: str) -> _Section:
        """A step or child that goes on after a resume gets a new section, below that line."""
        if key in self._interrupted:
            self._interrupted.remove(key)
            self._begin(key, self.sections[key].heading, self._parents[key])
        return self.sections[key]

    def _place(self, run_id: str, attempt: str | None) -> str:
        return key if (key := f"{run_id}/{attempt}") in self.sections else run_id


def _told(event: Event) -> list[str]:
    data, when = event.data, local_time(event.at)
    match event.kind:
        case "run_started" | "run_resumed":
            given = [f"given {spell_value(record)}" for record in data["inputs"]]
            return [f"resumed at {when}", *given] if event.kind == "run_resumed" else given
        case "run_stopped" if data["status"] == Status.WAITING:
            return []  # The question says so, beneath its step.
        case "decided":
            return [_decision(event)]
        case "planner_failed":
            return [f"the planner failed: {data['error']['message']}"]
        case "step_started":
            return [f"taken up again at {when}"]
        case "step_dropped":
            return [f"{data['step']} was dropped: {data['reason']}"]
        case "step_finished":
            return [f"→ {spell_value(record)}" for record in data["values"] if record] or ["→ None"]
        case "step_failed":
            return [setback(data)]
        case "model_called" if "error" not in data:
            cost = "no price" if data["usd"] is None else dollars(data["usd"])
            return [
                f"model {data['model']}: {data['tokens']} tokens, {cost}, {data['seconds']:.1f} s"
            ]
        case "tool_called":
            outcome = (
                f"failed: {data['error']}" if "error" in data else f"→ {shortened(data['result'])}"
            )
            return [f"tool {data['tool']} {shortened(data['arguments'])} {outcome}"]
        case "question_asked":
            values = [f"  {name}: {_as_json(value)}" for name, value in data["values"].items()]
            return [f"{narrate(event)} (asked at {when})", *values]
        case "question_answered":
            filled = [f"  {spell_value(data['value'])}"] if "value" in data else []
            return [f"{narrate(event)} at {when}", *filled]
    return [line] if (line := narrate(event)) else []


def _decision(event: Event) -> str:
    data = event.data
    choice = (
        f"{data['decision'].replace('_', ' ')} {listed(data.get('steps', ()), most=50)}".strip()
    )
    plan = narrate(event) if "plan" in data else None
    reasons = [data["reason"] or ("as planned" if data.get("as_planned") else None), plan]
    return "; ".join(filter(None, [f"decided to {choice}", *reasons])).replace("; ", ": ", 1)


def spell_value(record: Data) -> str:
    """A stored value, with its name and type."""
    name = f"{record['name']}: " if record.get("name") else ""
    return f"{name}{record['type']} {shortened(record['data'])}"


def shortened(data: Any) -> str:
    """JSON, cut short if it is long."""
    text = _as_json(data)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (--json has it all)"


def _as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def dollars(usd: float) -> str:
    """A cost, with no needless zeros."""
    return f"${usd:.6f}".rstrip("0").rstrip(".")
