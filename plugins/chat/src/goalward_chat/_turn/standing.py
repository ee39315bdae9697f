"""How a request's run stands, read from its events."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from goalward import Event, Question, Run, Status
from goalward.extending import Interface
from goalward.views import RunView, TreeView, ValueView
from goalward_chat._offers import Performer

_PAUSED = (Status.RUNNING, Status.WAITING, Status.OVER_BUDGET)


def is_for_person(asked: Event, asks: Collection[str]) -> bool:
    """Whether a request's question is put to the person in the conversation, and not to staff."""
    kind, is_askable = asked.data["kind"], asked.data.get("type") in asks
    return not asked.data.get("approver") and (kind == "confirm" or (kind == "form" and is_askable))


class Standing:
    """A snapshot of one run. An open question is the person's form or approval, or staff's."""

    def __init__(self, run: Run[Any], performer: Performer, asks: Collection[str]) -> None:
        self.run, self.performer, self.events = run, performer, run.events
        self.seq, self.is_over = self.events[-1].seq, run.status not in _PAUSED
        self.at = self.events[-1].at
        self.forms: dict[str, Question] = {}
        self.approvals: list[Question] = []
        self.for_staff: list[Question] = []
        self.asked = {e.data["question"]: e for e in self.events if e.kind == "question_asked"}
        for question in run.questions:
            asked = self.asked[question.id]
            if not is_for_person(asked, asks):
                self.for_staff.append(question)
            elif question.kind == "confirm":
                self.approvals.append(question)
            else:
                self.forms.setdefault(asked.data["type"], question)

    @cached_property
    def view(self) -> TreeView:
        """The run's steps and values."""
        return TreeView(self.events)

    def since(self, seq: int, kind: str) -> Iterator[Event]:
        """Its events of one kind after some point."""
        return (event for event in self.events[seq:] if event.kind == kind)

    def is_own_form(self, question: Question) -> bool:
        """Whether a form is from one of the steps that the assistant has added."""
        step = self.asked[question.id].data["scope"].rpartition("#")[0]
        return question.run_id == self.run.id and step in self.performer.asking_steps

    def interface_of(self, run: RunView) -> Interface | None:
        """The agent of the run or of a child, if it is known."""
        own = self.performer.interface
        return own if run is self.view.root else own.subagents.get(run.agent)

    def values_of(self, key: str) -> list[ValueView]:
        """The run's own unnamed values of a type, oldest first, stale ones included."""
        values = (value for value in self.view.root.values.values() if value.kind == "value")
        return [v for v in values if key in v.record["keys"] and "name" not in v.record]

    def has_made(self, key: str, seq: int) -> bool:
        """Whether a step has made a value of a type after some point."""
        made = (r for event in self.since(seq, "step_finished") for r in event.data["values"])
        return any(record and key in record["keys"] for record in made)

    @property
    def is_committed(self) -> bool:
        """Whether a step that can't be taken back has taken effect."""
        return any("commits" in event.data for event in self.since(0, "step_finished"))

    @property
    def is_in_doubt(self) -> bool:
        """Whether a step that changes the world has failed without saying that it did nothing."""
        ended = {e.data["attempt"]: e for e in self.events if e.kind.startswith("step_f")}
        return any(
            e.data.get("error", {}).get("in_doubt") or "unsettled" in e.data for e in ended.values()
        )
