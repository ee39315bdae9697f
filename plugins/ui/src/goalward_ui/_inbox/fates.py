"""What became of a question, and of the work that waited for it."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

from goalward.views import CallView, RunView, StepView, TreeView
from goalward_ui._trees import lineage
from goalward_ui._wire import in_order

_MOST_NEXT = 5
_ACCEPTED = {"confirm": "Approved", "form": "Answered", "doubt": "Told to go on"}
_STEPS = {
    "RUNNING": "is running",
    "WAITING": "is waiting",
    "OVER_BUDGET": "is over budget",
    "COMPLETED": "completed",
    "RETURNED_NONE": "returned nothing",
    "UNAVAILABLE": "could not run",
    "STUCK": "came to nothing",
    "FAILED": "failed",
    "DECLINED": "was declined",
    "CANCELLED": "was cancelled",
}


def is_open(question: CallView) -> bool:
    """Whether it can be answered. A deadline holds before any process has recorded it."""
    until = question.event.data.get("until")
    is_late = until is not None and datetime.fromisoformat(until) <= datetime.now(UTC)
    return question.kind == "question" and question.ended is None and not is_late


def is_final(root: RunView) -> bool:
    """Whether nothing more can happen to a tree. An undo that is left can be tried again."""
    has_ended = root.status in ("COMPLETED", "CANCELLED", "DECLINED")
    return has_ended and not (root.stop and root.stop.get("left"))


def fate_of(question: CallView, tree: TreeView) -> dict[str, Any]:
    """Of a closed question: its `verdict`, the `answer`, and the `course` of events since."""
    step, answer = question.parent.parent, question.answer
    given = [r for r in answer.get("result", {"records": []})["records"] if r] if answer else []
    given += [answer["value"]] if answer and "value" in answer else []
    course = [*_tool_after(question), _step_line(step)] if answer and answer["accepted"] else []
    course += (_run_line(run, step) for run in dict.fromkeys([step.parent, tree.root]))
    return {
        "verdict": _verdict(question),
        "answer": {record["type"]: in_order(record["data"]) for record in given},
        "course": course,
        "is_final": is_final(tree.root),
    }


def next_after(question: CallView, tree: TreeView) -> list[CallView]:
    """The open questions that its run has asked since. A batch's other items go their own way."""
    item = _item_of(question)
    later = (
        other
        for other in tree.questions.values()
        if other.ended is None and other.event.seq > question.event.seq and is_open(other)
    )
    return list(islice((other for other in later if _item_of(other) in (item, None)), _MOST_NEXT))


def _item_of(question: CallView) -> RunView | None:
    runs = lineage(question.parent.parent.parent)
    return next((run for run in runs if run.parent and run.parent.items), None)


def _verdict(question: CallView) -> str:
    if not (answer := question.answer):
        has_expired = question.status == "EXPIRED" or question.ended is None
        return "Expired, with no answer." if has_expired else "Withdrawn, with no answer."
    accepted = "Result given" if "result" in answer else _ACCEPTED[question.event.data["kind"]]
    by = f" by {answer['by']}" if answer["by"] else ""
    return f"{accepted if answer['accepted'] else 'Declined'}{by}."


def _tool_after(question: CallView) -> list[dict[str, str]]:
    """A gated tool may fail in a step that goes on to complete."""
    calls, asked = question.parent.parent.calls, question.event.data
    for call in calls[calls.index(question) :] if asked["call"].startswith("approve:") else ():
        if call.kind == "tool" and call.event.data["arguments"] == asked["values"]:
            return [{"status": call.status, "text": f"The {call.summary}"}]
    return []


def _step_line(step: StepView) -> dict[str, str]:
    if step.is_undone:
        return {"status": "UNDONE", "text": f"{step.name} completed, and has been undone."}
    error = step.tries[-1].error
    why = f": {error['message']}" if error else "."
    return {"status": step.status, "text": f"{step.name} {_STEPS.get(step.status, 'ended')}{why}"}


def _run_line(run: RunView, told: StepView) -> dict[str, str]:
    """How a run stands and why, less what has been `told` of the question's own step."""
    stop = run.stop or {"status": run.status}
    lines = [stop.get("headline") or f"{run.agent} {_STEPS.get(run.status, 'ended')}."]
    own = told.name if run is told.parent and told.tries[-1].error else None
    lines += (c["text"] for c in stop.get("causes", ()) if c["is_root"] and c["step"] != own)
    lines += [*stop.get("effects", ()), *(() if run.parent else stop.get("advice", ()))]
    return {"status": run.status, "text": "\n".join(lines)}
