"""A web service that starts a transfer, returns its id at once, and takes the approval later.

pip install fastapi uvicorn
uvicorn --app-dir examples web_approvals:app

The server may restart in between. It has no login, so add one before anyone else can reach it.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from bank import LEDGER, Bank, Transfer
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StrictBool

from goalward import GoalwardError, NotFound, Platform, QuestionClosed, Run, Status


class Verdict(BaseModel):
    approve: StrictBool
    by: str


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with Platform(agents=[Bank], tool_groups=[LEDGER], store=".goalward/runs.db") as platform:
        # These were under way when the server last stopped. Waiting runs need nothing.
        for run in await platform.runs(Status.RUNNING):
            if run.agent == "Bank":
                await platform.resume(run.id, wait=False)
        app.state.platform = platform
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/transfers", status_code=202)
async def start(order: Transfer) -> dict[str, str]:
    run = await app.state.platform.start(Bank, order, goal="transfer")
    return {"id": run.id}


@app.get("/transfers/{id}")
async def look(id: str) -> dict[str, Any]:
    return describe(await app.state.platform.wait(id))


@app.post("/questions/{id}")
async def answer(id: str, verdict: Verdict) -> dict[str, Any]:
    return describe(await app.state.platform.answer(id, verdict.approve, by=verdict.by))


@app.exception_handler(GoalwardError)
async def refuse(request: Request, error: GoalwardError) -> JSONResponse:
    code = {NotFound: 404, QuestionClosed: 409}.get(type(error), 500)
    return JSONResponse({"detail": str(error)}, code)


def describe(run: Run[Any]) -> dict[str, Any]:
    result = run.result if run.status is Status.COMPLETED else None
    return {"id": run.id, "status": run.status, "questions": run.questions, "result": result}
