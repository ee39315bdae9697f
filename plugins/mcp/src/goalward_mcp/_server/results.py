"""What a caller is told about a run, as the result of a tool."""

import json
from datetime import datetime
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, CallToolResult, TextContent

from goalward import Event, Export, Question, Run, Status
from goalward_mcp._server.runs import Runs


def tool_error(text: str) -> CallToolResult:
    """A failure that the calling model can read."""
    return CallToolResult(content=[TextContent(text=text)], is_error=True)


def outcome(run: Run[Any], export: Export) -> CallToolResult:
    """The result of a run that has ended, or else why it has none."""
    if run.status is not Status.COMPLETED:
        return tool_error(f"The run {run.id} is {run.status}.\n{run.reason}")
    output = export.output(run)
    for fault in Draft202012Validator(export.output_schema).iter_errors(output):
        raise MCPError(
            code=INTERNAL_ERROR,
            message=f"The run {run.id} completed, but its result breaks the output schema of "
            f"{export.name} at {fault.json_path} ({fault.validator}). The goal has to be mended.",
        )
    result = run.result_json
    text = result if isinstance(result, str) else json.dumps(output, ensure_ascii=False)
    return CallToolResult(content=[TextContent(text=text)], structured_content=output)


def standing(runs: Runs, run: Run[Any], *, from_goal: bool) -> CallToolResult:
    """How an unfinished run stands and how to go on with it, in words and then as JSON.

    A goal's own tool has promised its output schema, so there this has to be an error.
    """
    questions = [_described(question) for question in run.questions]
    state: dict[str, Any] = {"run_id": run.id, "status": run.status.value, "questions": questions}
    if run.waits:
        state["waits"] = [_described_wait(wait) for wait in run.waits]
    lines = [f"The run {run.id} is {run.status}, and has no result yet. Don't start it again."]
    for question in run.questions:
        how = f"The server's operator answers this, with `goalward answer {question.id}`"
        if question.approver:
            how = f"This is for {question.approver} to answer"
        elif question.kind == "form":
            how = "Put this to the user, and give their answer to goalward_answer"
        elif runs.may_answer(question):
            how += ", unless the user declines it through goalward_answer"
        lines.append(f"{how}{until(question.expires_at)}: {question.message}")
    lines += waits_and_undos(run)
    lines.append("goalward_status gives the result once there is one.")
    texts = ["\n".join(lines), json.dumps(state, ensure_ascii=False)]
    return CallToolResult(
        content=[TextContent(text=text) for text in texts],
        structured_content=None if from_goal else state,
        is_error=from_goal,
    )


def waits_and_undos(run: Run[Any]) -> list[str]:
    """The timers and signals that a run waits for, and the steps that it has undone."""
    lines = [
        f"{wait.step} waits{f' for {wait.signal}' if wait.signal else ''}{until(wait.until)}."
        for wait in run.waits
    ]
    undone = [f"Undone: {', '.join(dict.fromkeys(run.undone))}."] if run.undone else []
    return [*dict.fromkeys(lines), *undone]


def until(time: datetime | None) -> str:
    """A deadline, to end a clause with."""
    return f" until {time.isoformat(timespec='seconds')}" if time else ""


def progress_in(event: Event) -> str | None:
    """A line for an event that tells how far a run has got."""
    if event.kind == "progress":
        return f"{event.data['step']}: {event.data['text']}"
    if event.kind == "undo_finished":
        return f"{event.data['step']} was undone"
    return f"{event.data['step']} started" if event.kind == "step_started" else None


def _described(question: Question) -> dict[str, Any]:
    return {
        "question_id": question.id,
        "kind": question.kind,
        "message": question.message,
        "values": question.values,
        "schema": question.schema,
        "answered_by": question.approver or ("caller" if question.kind == "form" else "operator"),
        "expires_at": question.expires_at and question.expires_at.isoformat(),
    }


def _described_wait(wait: Any) -> dict[str, Any]:
    return {
        "step": wait.step,
        "signal": wait.signal,
        "until": wait.until and wait.until.isoformat(),
    }
