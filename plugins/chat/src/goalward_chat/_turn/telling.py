"""Tells a person, from the run alone, what it asks, what it waits for, or how it has ended."""

import logging
from collections.abc import Iterator
from datetime import UTC
from typing import Any

from goalward import Question, Status
from goalward.extending import Interface
from goalward_chat._fields import spoken
from goalward_chat._memory import Request
from goalward_chat._turn.reasons import reasons, unmet
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState
from goalward_chat._turn.texts import has_own_text, lines_of, one_line, text_of


def question_text(turn: TurnState, request: Request, standing: Standing, question: Question) -> str:
    """The question, what it applies to, and all that was supplied for the request.

    A model may have made any supplied value up, so each is shown whatever the message leaves out.
    """
    lines = list(_values_asked_about(turn, standing, question))
    for name, draft in request.drafts.items():
        if draft.sent is not None and name in turn.useful(request):
            sent = turn.setup.offers.asks[name].as_read(draft.sent)
            lines += lines_of(sent, "" if isinstance(sent, dict) else spoken(name))
    listed = [f"- {line}" for line in dict.fromkeys(lines)]
    # The message may quote a value, whose lines must not pass for those of the list.
    message = "\n> ".join(map(one_line, question.message.splitlines()))
    return "\n".join([message, *listed, turn.setup.wording.yes_or_no])


def waiting_text(turn: TurnState, standing: Standing) -> str:
    """What a run waits for, other than the person."""
    wording, waits = turn.setup.wording, standing.run.waits
    if standing.for_staff or not waits:
        return wording.waits_for_staff
    if any(wait.signal for wait in waits):
        return wording.waits_for_signal
    until = max(wait.until for wait in waits if wait.until).astimezone(UTC)
    return wording.waits_for_time.format(time=f"{until:%Y-%m-%d %H:%M} UTC")


def ending_text(turn: TurnState, request: Request, standing: Standing) -> str:
    """A run's result, or why it has none."""
    wording, status = turn.setup.wording, standing.run.status
    if status is Status.COMPLETED:
        try:
            return text_of(standing.run.result)
        except Exception as error:
            _log_fault(standing, error)
            return text_of(standing.run.result_json)
    if status is Status.DECLINED:
        text = _refusal_text(turn, standing)
    elif status is Status.CANCELLED:
        text = wording.dropped if any(request is r for r in turn.dropped) else wording.cancelled
    elif status is Status.FAILED:
        text = wording.failed
    else:
        text = reason_text(turn, request, standing) or wording.stuck
    if standing.is_in_doubt:
        return f"{text} {wording.in_doubt}"
    return f"{text} {wording.partly_done}" if standing.is_committed else text


def reason_text(turn: TurnState, request: Request, standing: Standing) -> str | None:
    """The reason for a dead end. Until the person is known, only why they aren't may be told."""
    found = reasons(standing, request.goal, turn.held)
    if missing := unmet(standing, request.goal, turn.held, turn.setup.offers.keeps):
        routes = (standing.performer.route(kept, turn.held) for kept in missing)
        steps = {step.name for route in routes for step in route}
        found = [reason for reason in found if reason.step in steps]
    return found[0].text if found else None


def _refusal_text(turn: TurnState, standing: Standing) -> str:
    wording, stop = turn.setup.wording, standing.events[-1].data
    if (stop.get("error") or {}).get("expired"):
        return wording.expired
    refusers = [
        e.data["by"] for e in standing.since(0, "question_answered") if not e.data["accepted"]
    ]
    is_own = refusers and str(refusers[-1]).startswith(turn.places.turns)
    return wording.declined if is_own else wording.refused


def _values_asked_about(turn: TurnState, standing: Standing, question: Question) -> Iterator[str]:
    asked, run = standing.asked[question.id].data, standing.view.runs[question.run_id]
    records: list[Any] = []
    if "result" in asked:
        records = [record for record in asked["result"]["records"] if record]
    elif asked["call"] == "confirm":
        inputs = run.steps[asked["scope"]].inputs
        records = [run.values[id].record for ids in inputs.values() for id in ids]
    interface, held = standing.interface_of(run), turn.held
    for record in (record for record in records if held.isdisjoint(record["keys"])):
        if (lines := _own_lines(standing, interface, record)) is not None:
            yield from (one_line(line) for line in lines if line not in question.message)
        else:
            is_bare = not isinstance(record["data"], dict)
            label = record.get("name") or (record["type"] if is_bare else "")
            yield from lines_of(record["data"], spoken(label))


def _own_lines(standing: Standing, interface: Interface | None, record: Any) -> list[str] | None:
    try:
        value = interface.value(record) if interface else None
        return str(value).splitlines() if has_own_text(value) else None
    except Exception as error:
        _log_fault(standing, error)
        return None


def _log_fault(standing: Standing, error: Exception) -> None:
    """A class that has changed, or whose `__str__` raises, must not fail every later turn."""
    what = "A value of the run %r is shown by its fields, since making its text raised %s."
    logging.getLogger("goalward.chat").error(what, standing.run.id, type(error).__name__)
