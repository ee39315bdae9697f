"""Tools that go on with a run, for clients that have neither tasks nor elicitation."""

from typing import Any

from mcp.server import ServerRequestContext
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from goalward import GoalwardError, NotFound
from goalward_mcp._server.progress import follow
from goalward_mcp._server.results import outcome, standing
from goalward_mcp._server.runs import UNFINISHED, Runs


class _AboutRun(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Arguments")

    run_id: str


class _Answer(_AboutRun):
    question_id: str
    answer: bool | dict[str, Any] | list[Any] | str | int | float = Field(
        description="true to approve, a value that fits the question's schema, or false to decline"
    )


TOOLS = [
    Tool(
        name="goalward_status",
        description="Get the result of a run that you started, or else its status and questions.",
        input_schema=_AboutRun.model_json_schema(),
    ),
    Tool(
        name="goalward_answer",
        description="Give the user's answer to a question of a run that you started, and get the "
        "run's result or its next question. Ask the user first; never approve on their behalf.",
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
        if question:
            await runs.answer(run, question, given.answer)
        elif given.question_id in answered:
            # A client may repeat an answer whose reply it lost. A different one is refused.
            await runs.platform.answer(given.question_id, given.answer, wait=False)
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
