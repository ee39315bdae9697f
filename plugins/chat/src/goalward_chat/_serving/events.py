"""Writes one AG-UI run: its steps, its text, and the interrupt that it may end with."""

from collections.abc import Callable
from itertools import count
from uuid import uuid4

from ag_ui import core

from goalward import Question
from goalward_chat._replies import Reply, Turn, Update
from goalward_chat._streamed import after_streaming

_APPROVAL = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}},
    "required": ["approved"],
    "additionalProperties": False,
}


class RunWriter:
    """A client refuses a run that ends with a step or a message open, or two steps of one name."""

    def __init__(self, thread: str, run: str, emit: Callable[[core.BaseEvent], None]) -> None:
        self._thread, self._run, self._emit = thread, run, emit
        self._steps: dict[str, str] = {}
        self._message: str | None = None
        self._streamed = ""
        emit(core.RunStartedEvent(thread_id=thread, run_id=run))

    def update(self, update: Update) -> None:
        """Pass on news of the work."""
        if update.kind == "step_started":
            names = (update.text if n == 1 else f"{update.text} ({n})" for n in count(1))
            name = next(name for name in names if name not in self._steps.values())
            self._steps[update.id] = name
            self._emit(core.StepStartedEvent(step_name=name))
        elif update.kind == "step_ended":
            self._emit(core.StepFinishedEvent(step_name=self._steps.pop(update.id)))
        elif update.kind == "progress":
            self._emit(core.CustomEvent(name="progress", value=update.text))
        else:
            self._streamed += update.text
            self._write(update.text)

    def reply(self, reply: Reply) -> None:
        """Write a reply, less what has been streamed of it."""
        rest = after_streaming(reply.text, self._streamed)
        if rest is None:
            self._end_message()
        self._write(reply.text if rest is None else rest)
        self._end_message()
        self._streamed = ""

    def history(self, turns: list[Turn]) -> None:
        """Replace the client's messages with those in the store."""
        messages: list[core.Message] = []
        for turn in turns:
            if turn.message is not None:
                messages.append(core.UserMessage(id=turn.key or uuid4().hex, content=turn.message))
            messages.append(core.AssistantMessage(id=uuid4().hex, content=turn.reply.text))
        self._emit(core.MessagesSnapshotEvent(messages=messages))

    def finish(self, last: Reply | None) -> None:
        """End the run, with the question that the last reply shows as an interrupt."""
        self._close()
        state = {"needs": last.needs if last else [], "choices": last.choices if last else []}
        self._emit(core.StateSnapshotEvent(snapshot=state))
        outcome: core.RunFinishedSuccessOutcome | core.RunFinishedInterruptOutcome
        outcome = core.RunFinishedSuccessOutcome()
        if last and last.questions:
            interrupts = [_interrupt(question, last.text) for question in last.questions]
            outcome = core.RunFinishedInterruptOutcome(interrupts=interrupts)
        self._emit(core.RunFinishedEvent(thread_id=self._thread, run_id=self._run, outcome=outcome))

    def fail(self, message: str) -> None:
        """End the run with an error."""
        self._close()
        self._emit(core.RunErrorEvent(message=message))

    def _write(self, text: str) -> None:
        if text and self._message is None:
            self._message = uuid4().hex
            self._emit(core.TextMessageStartEvent(message_id=self._message, role="assistant"))
        if text and self._message:
            self._emit(core.TextMessageContentEvent(message_id=self._message, delta=text))

    def _end_message(self) -> None:
        if self._message:
            self._emit(core.TextMessageEndEvent(message_id=self._message))
        self._message = None

    def _close(self) -> None:
        self._end_message()
        while self._steps:
            self._emit(core.StepFinishedEvent(step_name=self._steps.popitem()[1]))


def _interrupt(question: Question, reply: str) -> core.Interrupt:
    """Its message has the values too, for a client that shows the interrupt in a box of its own."""
    return core.Interrupt(
        id=question.id,
        reason="confirmation",
        message=reply[max(reply.find(question.message), 0) :],
        response_schema=_APPROVAL,
        expires_at=question.expires_at.isoformat() if question.expires_at else None,
    )
