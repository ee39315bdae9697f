import os
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from goalward import Agent, Ai, Context, GoalwardError, Platform, Status, goal


class Got(BaseModel):
    value: Any


def raw(kind="general", **options):
    """The settings of a server that logs its calls in the working folder."""
    script = Path(__file__).with_name("raw_server.py")
    return {"command": sys.executable, "args": ["-S", str(script), "calls.log", kind], **options}


def calls_made():
    return Path("calls.log").read_text().split() if Path("calls.log").exists() else []


def platform_with(servers, groups=None, **options):
    return Platform(settings={"mcp": {"servers": servers, "groups": groups or {}}}, **options)


def calling(group, *calls):
    """An agent that makes calls, each a name or a name and arguments. Errors become text."""

    @goal(tool_groups=[group])
    async def use(ctx: Context) -> Got:
        results = []
        for call in calls:
            name, arguments = (call, {}) if isinstance(call, str) else call
            try:
                results.append(await ctx.tools(group).call(name, **arguments))
            except GoalwardError as error:
                results.append(f"error: {error}")
        return Got(value=results)

    return Agent("Caller", [use])


def prompting(group):
    @goal(tool_groups=[group])
    async def use(ai: Ai) -> Got:
        return Got(value=await ai.text("Go."))

    return Agent("Prompter", [use])


async def results(platform, group, *calls):
    return (await platform.run(calling(group, *calls))).result.value


async def why_unavailable(platform, group):
    run = await platform.run(calling(group))
    assert run.status in (Status.STUCK, Status.FAILED), run.explain()
    return run.explain()


def is_running(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True
