"""Agents for the tests, some of which run in other processes."""

import os
from pathlib import Path

from opentelemetry import trace
from pydantic import BaseModel

from goalward import Agent, Ai, Context, RunSubagent, UserInput, action, condition, goal, tool


class Notes(BaseModel):
    text: str


class Report(BaseModel):
    text: str


def own_span(name):
    return trace.get_tracer_provider().get_tracer("application").start_as_current_span(name)


@tool
def look_up(term: str) -> str:
    """Look a term up."""
    with own_span("GET"):
        return "private result"


@action
async def research(request: UserInput, ai: Ai, ctx: Context) -> Notes:
    ctx.progress("private progress")
    return Notes(text=await ai.text(request.content, system="private system", tools=[look_up]))


@condition
def has_notes(notes: Notes) -> bool:
    return bool(notes.text)


@goal
def polish(notes: Notes) -> Report:
    with own_span("spell check"):
        return Report(text=notes.text)


EDITOR = Agent("Editor", [polish])


@goal(pre="has_notes")
def write(notes: Notes) -> RunSubagent[Report]:
    return RunSubagent(EDITOR, Report, notes)


WRITER = Agent("Writer", [research, has_notes, write])


def researching():
    from langchain_core.messages import AIMessage

    from goalward.testing import ScriptedModel

    call = {"name": "look_up", "args": {"term": "private argument"}, "id": "call-1"}
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    first = AIMessage("", tool_calls=[call], usage_metadata=usage)
    return {"default": ScriptedModel(first, "private reply")}


def has_crashed():
    return Path("crashed").exists()


@goal
def survive(notes: Notes) -> Report:
    """Its process dies the first time, once the spans so far are sent."""
    with own_span("query"):
        pass
    if not has_crashed():
        Path("crashed").touch()
        trace.get_tracer_provider().force_flush()
        os._exit(9)
    return Report(text=notes.text)


FRAGILE = Agent("Fragile", [survive])


@action
def note(request: UserInput) -> Notes:
    return Notes(text=request.content)


@goal
async def delegate(notes: Notes) -> Report:
    with own_span("second try" if has_crashed() else "never ended"):
        return await RunSubagent(FRAGILE, Report, notes)


MANAGER = Agent("Manager", [note, delegate])
