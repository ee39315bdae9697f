"""Puts the server together, and refuses one that would publish nothing or the wrong thing."""

import re
from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from mcp.server import Server, ServerRequestContext, apply_extensions
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolRequestParams, ListToolsResult, Tool

from goalward import Export, GoalwardError, Platform
from goalward_mcp._server import run_tools
from goalward_mcp._server.calls import Call
from goalward_mcp._server.results import tool_error
from goalward_mcp._server.runs import Runs
from goalward_mcp._server.tasks import Tasks, require_tasks

_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def build_server(
    platform: Platform,
    *,
    name: str = "goalward",
    remote_approvals: bool = True,
    max_runs: int = 256,
    task_after: float = 0.5,
    task_only: Collection[str] = (),
) -> Server[Any]:
    """A server with a tool for each exported goal. The platform has to stay open while it serves.

    Without `remote_approvals`, callers fill in forms but approve nothing. At most `max_runs` runs
    go at once. For a client that has tasks, a call becomes one after `task_after` seconds. The
    tools in `task_only` are refused to other clients.
    """
    exports = _publishable(platform)
    for unknown in sorted(set(task_only) - exports.keys()):
        raise GoalwardError(
            f"task_only names {unknown}, which is not exported. Choose from: {', '.join(exports)}."
        )
    if max_runs < 1 or task_after < 0:
        raise GoalwardError("max_runs must be 1 or more, and task_after 0 or more seconds.")
    runs = Runs(platform, exports.values(), remote_approvals=remote_approvals, limit=max_runs)
    tools = [*map(_as_tool, exports.values()), *run_tools.TOOLS]
    schemas = {tool.name: tool.input_schema for tool in tools}

    async def list_tools(ctx: ServerRequestContext[Any], params: object) -> ListToolsResult:
        return ListToolsResult(tools=tools)

    async def call_tool(ctx: ServerRequestContext[Any], params: CallToolRequestParams) -> Any:
        if params.name not in schemas:
            problem = f"There is no tool {params.name!r:.140}. Choose from: {', '.join(schemas)}."
            raise MCPError(code=INVALID_PARAMS, message=problem)
        if is_task_only := params.name in task_only:
            require_tasks(ctx)
        try:
            if export := exports.get(params.name):
                return await Call(runs, ctx, export, task_after, is_task_only).serve(params)
            return await run_tools.call(runs, ctx, params.name, params.arguments or {})
        except GoalwardError as error:
            return tool_error(str(error))

    server: Server[Any] = Server(
        name,
        version=version("goalward-mcp"),
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    apply_extensions(server, [Tasks(runs)])
    return server


def _publishable(platform: Platform) -> dict[str, Export]:
    exports = {export.name: export for export in platform.exports}
    if not exports:
        goals = ", ".join(platform.goals)
        raise GoalwardError(
            f"There is nothing to publish: no goal is exported. The goals are {goals}. "
            "Write @goal(export=True) on each that callers may use."
            if goals
            else "There is nothing to publish: no agent with a goal is served. Serve one, and "
            "write @goal(export=True) on each goal that callers may use."
        )
    taken = [tool.name for tool in run_tools.TOOLS]
    for name, export in exports.items():
        if name in taken or not _TOOL_NAME.fullmatch(name):
            raise GoalwardError(
                f"{export.agent}.{export.goal} can't be published as {name!r}. Give export= a name "
                f"of up to 128 ASCII letters, digits, _, . and -, other than {', '.join(taken)}."
            )
    return exports


def _as_tool(export: Export) -> Tool:
    return Tool(
        name=export.name,
        description=export.description,
        input_schema=export.input_schema,
        output_schema=export.output_schema,
    )
