"""One call to a tool, through its rounds of questions and its task, to its result."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from mcp_types import (
    CallToolResult,
    ElicitResult,
)

from goalward import Context
from goalward_mcp._client.connection import Connection, ConnectionLost, McpError
from goalward_mcp._client.content import content_of, text_of
from goalward_mcp._client.task_protocol import (
    CANCEL,
    GET,
    UPDATE,
    TaskParams,
    TaskState,
    UpdateParams,
)
from goalward_mcp._protocol import on_the_wire

_MOST_ROUNDS = 100
_POLL_SECONDS, _SHORTEST_POLL, _LONGEST_POLL = 0.5, 0.02, 30
_RECONNECT_PAUSES = (0.1, 1, 3)

_YES_OR_NO = {"type": "object", "properties": {}}


class _Finished(Exception):
    """Carries the last round past `ctx.once`, since the journal gets it as the call's result."""

    def __init__(self, result: CallToolResult) -> None:
        self.result = result


class Call:
    """`ctx` is `None` outside a run, where nothing is recorded and nobody can be asked."""

    def __init__(
        self, connection: Connection, tool: str, arguments: dict[str, Any], ctx: Context | None
    ) -> None:
        self._connection, self._server = connection, connection.server
        self._tool, self._arguments, self._ctx = tool, arguments, ctx
        self._label = f"{tool} of the MCP server {self._server.name}"
        self._timeout = self._server.config.timeout

    async def result(self) -> Any:
        """The structured content if there is any, or else the text."""
        result = await self._last_round()
        content = content_of(result, self._server.without_secrets)
        if result.is_error:
            told = text_of(result.content) or content or "It gave no reason."
            raise McpError(f"{self._label} failed: {self._server.without_settings(str(told))}")
        return content

    async def _last_round(self) -> CallToolResult:
        answers: dict[str, Any] = {}
        state = None
        for round in range(_MOST_ROUNDS):
            send = partial(self._send, answers, state)
            try:
                # Whether a call that was cut off may be made again is for its step or gate to say.
                once = self._ctx and partial(self._ctx.once, "round", send, repeatable=True)
                reply: Any = await (once or send)()
            except _Finished as finished:
                return finished.result
            if "taskId" in reply:
                return await self._follow(reply["taskId"])
            answers = await self._answers(reply.get("inputRequests", {}), f"round {round}")
            state = reply.get("requestState")
            if not answers:
                await asyncio.sleep(min(_SHORTEST_POLL * (round + 1), _POLL_SECONDS))
        raise McpError(f"{self._label} gave no result in {_MOST_ROUNDS} rounds.")

    async def _send(self, answers: dict[str, Any], state: str | None) -> Any:
        responses: Any = {key: ElicitResult.model_validate(each) for key, each in answers.items()}
        async with self._connection.session(self._tool, self._answer) as session:
            reply = await session.call_tool(
                self._tool,
                self._arguments,
                self._timeout,
                self._report,
                input_responses=responses or None,
                request_state=state,
                allow_input_required=True,
                allow_claimed=True,
            )
        if isinstance(reply, CallToolResult):
            raise _Finished(reply)
        data = on_the_wire(reply)
        return self._server.without_secrets(data)

    async def _follow(self, id: str) -> CallToolResult:
        seconds = self._server.config.task_timeout
        try:
            async with asyncio.timeout(seconds):
                task = await self._await_end(id)
        except TimeoutError:
            await self._cancel(id)
            raise McpError(
                f"The task for {self._label} didn't end within {seconds:g} s, and was told to "
                "stop. Raise its task_timeout if it needs longer."
            ) from None
        except asyncio.CancelledError:
            # A step that only waits, or whose platform closes, comes back for its task.
            if self._ctx is None or self._ctx.cancelled:
                await self._cancel(id)
            raise
        if task.status != "completed":
            reason = (task.error or {}).get("message") or task.status_message or "no reason given"
            raise McpError(
                f"The task for {self._label} ended as {task.status}: "
                f"{self._server.without_settings(str(reason))}"
            )
        async with self._connection.session(self._tool) as session:
            result = CallToolResult.model_validate(task.result)
            if not result.is_error:
                await session.validate_tool_result(self._tool, result)
        return result

    async def _await_end(self, id: str) -> TaskState:
        answered: set[str] = set()
        told = None
        while (task := await self._poll(id)).status in ("working", "input_required"):
            if task.status_message and task.status_message != told:
                await self._report(0, None, told := task.status_message)
            asked = {k: v for k, v in (task.input_requests or {}).items() if k not in answered}
            if answers := await self._answers(self._server.without_secrets(asked), "task"):
                async with self._connection.session(self._tool) as session:
                    update = UpdateParams(task_id=id, input_responses=answers)
                    await session.request(UPDATE, update, read_timeout_seconds=self._timeout)
                answered |= answers.keys()
            pause = _POLL_SECONDS if task.poll_interval_ms is None else task.poll_interval_ms / 1000
            await asyncio.sleep(min(max(pause, _SHORTEST_POLL), _LONGEST_POLL))
        return task

    async def _poll(self, id: str) -> TaskState:
        # Asking after a task changes nothing, and the task may outlive a restart of its server.
        for pause in _RECONNECT_PAUSES:
            with suppress(ConnectionLost):
                return await self._get(id)
            await asyncio.sleep(pause)
        return await self._get(id)

    async def _get(self, id: str) -> TaskState:
        async with self._connection.session(f"the task for {self._tool}") as session:
            params = TaskParams(task_id=id)
            return await session.request(GET, params, read_timeout_seconds=self._timeout)

    async def _cancel(self, id: str) -> None:
        try:
            async with self._connection.session("tasks/cancel") as session:
                await session.request(CANCEL, TaskParams(task_id=id), read_timeout_seconds=5)
        except McpError as error:
            if self._ctx:
                self._ctx.log.warning("an MCP task may still be running", error=str(error))

    async def _answers(self, requests: dict[str, Any], stage: str) -> dict[str, Any]:
        asking = [
            asyncio.ensure_future(self._answer(request, f"{stage}: {key}"))
            for key, request in requests.items()
        ]
        try:
            return dict(zip(requests, await asyncio.gather(*asking), strict=True))
        finally:
            for each in asking:
                each.cancel()

    async def _answer(self, request: dict[str, Any], name: str = "") -> dict[str, Any]:
        params = self._server.without_secrets(request.get("params") or {})
        if request.get("method") != "elicitation/create" or "requestedSchema" not in params:
            wanted = "a visit to a web page" if "url" in params else request.get("method")
            raise McpError(f"{self._label} asks for {wanted}. Only forms can be answered.")
        if self._ctx is None:
            raise McpError(f"{self._label} asks a question, which only a run can put to a person.")
        message = f"The MCP server {self._server.name} asks: {params.get('message', '')}"
        schema = params["requestedSchema"]
        # An approval must stay one here, since a form may be filled in by those who can't approve.
        approval = _approval_in(schema)
        form = await self._ctx.ask(message, _YES_OR_NO if approval else schema, name=name)
        if form is None:
            return {"action": "decline"}
        content = {approval: True} if approval else _defaults_in(schema) | form
        return {"action": "accept", "content": content}

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        if self._ctx:
            text = message or (f"{progress:g} of {total:g}" if total else f"{progress:g}")
            self._ctx.progress(f"{self._tool}: {self._server.without_settings(text)}")


def _defaults_in(schema: dict[str, Any]) -> dict[str, Any]:
    """A server counts on the client to fill in the fields that a person leaves as they are."""
    fields = schema.get("properties", {}).items()
    return {
        name: each["default"]
        for name, each in fields
        if isinstance(each, dict) and each.get("default") is not None
    }


def _approval_in(schema: dict[str, Any]) -> str | None:
    """The field of a form that only asks to confirm or approve, as MCP has no other way to."""
    match list(schema.get("properties", {}).items()):
        case [(str(name), {"type": "boolean"})] if name.lower().startswith(("confirm", "approv")):
            return name
    return None
