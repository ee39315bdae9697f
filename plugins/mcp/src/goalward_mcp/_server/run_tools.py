"""Tools that go on with a run, for clients that have neither tasks nor elicitation."""

from typing import Any

from mcp.server import ServerRequestContext
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from goalward import GoalwardError, NotFound
from goalward_mcp._server.forms import DECLINE
from goalward_mcp._server.progress import follow
from goalward_mcp._server.results import outcome, standing
from goalward_mcp._server.runs import UNFINISHED, Runs


class _AboutRun(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Arguments")

    run_id: str


class _Answer(_AboutRun):
    question_id: str
    answer: bool | dict[str, Any] | list[Any] | str | int | float | None = Field(
        default=None, description="A value that fits the schema of the form"
    )
    decline: bool = Field(default=False, description="true to decline, in place of an answer")


TOOLS = [
    Tool(
        name="goalward_status",
        description="Get the result of a run that you started, or else its status and questions.",
        input_schema=_AboutRun.model_json_schema(),
    ),
    Tool(
        name="goalward_answer",
        description="Fill in a form of a run that you started with the user's answer, or decline "
        "a question for them, and get the run's result or its next question. It can't approve.",
        input_schema=_Answer.model_json_schema(),
        annotations=ToolAnnotations(destructive_hint=True),
    ),
    Tool(
        name="goalward_cancel",
        description="Cancel a run that you started, and that is running or waiting.",
        input_schema=_AboutRun.model_json_schema(),
    ),
]


async def call(
    runs: Runs, ctx: ServerRequestContext[Any], name: str, arguments: dict[str, Any]
) -> CallToolResult:
    """Carry out one of `TOOLS`."""
    try:
        given = (_Answer if name == "goalward_answer" else _AboutRun).model_validate(arguments)
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()[:5])
        raise GoalwardError(f"The arguments of {name} are not valid: {faults}") from None
    run, export = await runs.owned(given.run_id)
    if isinstance(given, _Answer):
        question = next((q for q in run.questions if q.id == given.question_id), None)
        answered = (e.data["question"] for e in run.events if e.kind == "question_answered")
        kept = (e.data["question"] for e in run.events if "approver" in e.data)
        if given.decline == (given.answer is not None):
            raise GoalwardError("goalward_answer takes either an answer or decline=true.")
        value = DECLINE if given.decline else given.answer
        # A model chooses this tool's arguments, so they are no proof of a person's approval.
        is_approval = question and question.kind != "form" and runs.may_answer(question)
        if question and is_approval and not (given.decline or value is False):
            raise GoalwardError(
                "An approval can't be given through this tool. The server's operator gives it "
                f"with: goalward answer {question.id}"
            )
        if question:
            await runs.answer(run, question, value)
        elif given.question_id in answered and given.question_id not in kept:
            # A client may repeat an answer whose reply it lost. A different one is refused.
            await runs.record(given.question_id, value)
        else:
            raise NotFound(
                f"The run has no open question {given.question_id!r:.60}. "
                "goalward_status tells how it stands."
            )
        await follow(runs, ctx, run.id, run.events[-1].seq)
    elif name == "goalward_cancel":
        await runs.cancel(run.id)
    else:
        runs.keep_going(run)
    run = await runs.platform.get(run.id)
    if run.status in UNFINISHED:
        return standing(runs, run, from_goal=False)
    return outcome(run, export)
