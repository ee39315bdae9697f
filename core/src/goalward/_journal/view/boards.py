"""Keeps the values of each run in a view."""

from collections.abc import Iterator, Sequence
from typing import Literal

from goalward._declarations.values import Record
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import RunResumed, StepFinished
from goalward._journal.view.parts import RunView, StepView, ValueView


class Boards:
    """The blackboards of a tree's runs."""

    def __init__(self) -> None:
        self._newest: dict[tuple[RunView, str, str], ValueView] = {}

    def add(self, event: Event, run: RunView, step: StepView | None) -> Iterator[ValueView]:
        """Apply an event, and give the values that it brings or retires."""

        def put(
            kind: Literal["value", "handed", "flag", "bound", "condition"], id: str, record: Record
        ) -> ValueView:
            maker = step if kind != "handed" else None
            inputs = maker.inputs if maker else {}
            new = ValueView(run, kind, id, record, maker, inputs, event.seq)
            return run.values.setdefault(id, new)

        def place(records: Sequence[Record | None]) -> list[ValueView]:
            return [put("value", f"{event.seq}.{at}", r) for at, r in enumerate(records) if r]

        def name(kind: Literal["flag", "bound", "condition"], key: str, kept: Record) -> ValueView:
            return put(kind, f"{event.seq}.{key}", kept | {"name": key})

        def revise(data: RunResumed | StepFinished) -> Iterator[ValueView]:
            for id in data.get("stale", ()):
                yield _retired(run.values[id], "stale", event)
            for id in data.get("replaces", ()):
                yield _retired(run.values[id], "replaced", event)

        match payload_of(event):
            case "run_started", started:
                yield from place(started["inputs"])
            case "run_resumed", resumed:
                yield from (*place(resumed["inputs"]), *revise(resumed))
            case "undo_requested", request:
                yield from (_retired(run.values[id], "stale", event) for id in request["stale"])
            case "decided", decided:
                yield from (put("handed", *each) for each in decided.get("values", {}).items())
            case "condition_evaluated", test:
                yield from (put("handed", *each) for each in test.get("values", {}).items())
                verdict = name("condition", test["condition"], _truth(test.get("holds")))
                verdict.inputs = test["inputs"]
                yield from self._set(verdict, event)
            case "bound", bound:
                yield from self._set(name("bound", bound["key"], bound["value"]), event)
            case "step_finished", done if step:
                values = place(done["values"])
                flags = [name("flag", key, _truth(on)) for key, on in done.get("flags", {}).items()]
                step.made = [value.id for value in values + flags]
                if done.get("born_stale"):
                    yield from (_retired(value, "stale", event) for value in values + flags)
                else:
                    yield from values
                    yield from (value for flag in flags for value in self._set(flag, event))
                    yield from revise(done)

    def _set(self, value: ValueView, event: Event) -> Iterator[ValueView]:
        """Of two values with one name, the older is replaced."""
        yield value
        key = value.parent, value.kind, value.record["name"]
        if (other := self._newest.get(key)) and not other.fate:
            older, value = sorted([other, value], key=_order)
            yield _retired(older, "replaced", event)
        self._newest[key] = value


def _order(value: ValueView) -> int:
    """A flag is as new as the start of the step that set it, whichever step finished first."""
    if value.kind == "flag" and value.step:
        return value.step._started
    return value.since


def _truth(holds: bool | None) -> Record:
    return {"type": "bool", "data": holds}


def _retired(value: ValueView, fate: Literal["replaced", "stale"], event: Event) -> ValueView:
    value.fate, value.until = fate, value.until or event.seq
    return value
