"""Headers, rounds of questions and tasks, against the SDK's server on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager

import mcp_types as types
import pytest
import uvicorn
from mcp import Method
from mcp.server import Server, apply_extensions
from mcp.server.extension import Extension
from mcp.server.sse import SseServerTransport
from starlette.responses import Response

from goalward import InvalidAnswer, Status
from tests.plugins.mcp.client.helpers import calling, platform_with, results, why_unavailable

TOKEN = "tok-0123456789"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
FORM = {
    "type": "object",
    "properties": {"seats": {"type": "integer", "minimum": 1}},
    "required": ["seats"],
}
ASK = {"method": "elicitation/create", "params": {"message": "Seats?", "requestedSchema": FORM}}


class TaskParams(types.RequestParams):
    task_id: str
    input_responses: dict = {}  # noqa: RUF012


class TaskState(types.Result):
    status: str | None = None
    status_message: str | None = None
    poll_interval_ms: int | None = None
    input_requests: dict | None = None
    result: dict | None = None
    error: dict | None = None


def text(content):
    return types.CallToolResult(content=[types.TextContent(text=str(content))])


class Desk(Extension):
    """`book` asks twice in rounds. The other tools of note answer with a task of their name."""

    identifier = "io.modelcontextprotocol/tasks"

    def __init__(self):
        self.calls, self.answers, self.polled = [], {}, asyncio.Event()
        self.cancelled, self.is_released = asyncio.Event(), False

    def methods(self):
        handlers = {"get": self.get, "update": self.update, "cancel": self.cancel}
        return [
            Method(f"tasks/{name}", TaskParams, TaskState, name_param="taskId").server_binding(each)
            for name, each in handlers.items()
        ]

    async def list_tools(self, ctx, params):
        names = ["big", "huge", "book", "asking", "failing", "slow", "echo"]
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in names]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, ctx, params):
        self.calls.append((params.name, params.request_state))
        if params.name == "big":
            await ctx.session.report_progress(1, 2, "halfway")
            return text("x" * 2_000_000)
        if params.name == "huge":
            return text("x" * (32 << 20))
        if params.name == "echo":
            return text(HEADERS)
        if params.name != "book":
            times = dict.fromkeys(["createdAt", "lastUpdatedAt"], "2026-01-01T00:00:00Z")
            handle = {"resultType": "task", "taskId": params.name, "status": "working"}
            return {**handle, **times, "ttlMs": None}
        given = [str(each.content["seats"]) for each in (params.input_responses or {}).values()]
        seats = [*(params.request_state or "").split(), *given]
        if len(seats) == 3:
            return text(" ".join(seats))
        return types.InputRequiredResult(
            input_requests={"seats": ASK}, request_state=" ".join(seats or ["booked"])
        )

    async def get(self, ctx, params):
        self.polled.set()
        if params.task_id == "failing":
            return TaskState(status="failed", error={"code": -32603, "message": "out of paper"})
        if params.task_id == "slow" and not self.is_released:
            return TaskState(status="working", status_message="queued", poll_interval_ms=1)
        if params.task_id == "asking" and len(self.answers) < 2:
            asked = {f"q{len(self.answers)}": ASK}
            return TaskState(status="input_required", input_requests=asked, poll_interval_ms=1)
        content = [each.get("content") for each in self.answers.values()]
        return TaskState(status="completed", result={"content": [], "structuredContent": content})

    async def update(self, ctx, params):
        self.answers |= params.input_responses
        return TaskState()

    async def cancel(self, ctx, params):
        self.cancelled.set()
        return TaskState()


@asynccontextmanager
async def serving(desk):
    server = Server("desk", on_list_tools=desk.list_tools, on_call_tool=desk.call_tool)
    apply_extensions(server, [desk])
    streamable, sse = server.streamable_http_app(), SseServerTransport("/messages")

    async def app(scope, receive, send):
        if scope["type"] != "http":
            await streamable(scope, receive, send)
        elif dict(scope["headers"]).get(b"authorization") != HEADERS["Authorization"].encode():
            await Response(status_code=401)(scope, receive, send)
        elif scope["path"] == "/sse":
            async with sse.connect_sse(scope, receive, send) as streams:
                await server.run(*streams, server.create_initialization_options())
        else:
            handle = sse.handle_post_message if scope["path"] == "/messages" else streamable
            await handle(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        running = asyncio.create_task(web.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            web.should_exit = True
            await running


@pytest.fixture
async def desk():
    desk = Desk()
    async with serving(desk) as desk.url:
        desk.settings = {"s": {"url": f"{desk.url}/mcp", "headers": HEADERS}}
        yield desk


TRANSPORTS = [("/mcp", {}), ("/mcp", {"protocol": "legacy"}), ("/sse", {"type": "sse"})]


@pytest.mark.parametrize(("path", "options"), TRANSPORTS)
async def test_each_transport_sends_headers_and_takes_large_results(
    desk, path, options, monkeypatch
):
    monkeypatch.setenv("DESK", TOKEN)
    server = {"url": desk.url + path, "headers": {"Authorization": "Bearer ${DESK}"}, **options}
    async with platform_with({"s": server}) as platform:
        run = await platform.run(calling("s", "big", "echo"))

    big, echo = run.result.value
    assert (len(big), echo) == (2_000_000, "{'Authorization': '[redacted]'}")
    assert [e.data["text"] for e in run.events if e.kind == "progress"] == ["big: halfway"]
    assert TOKEN not in str(run.events)


@pytest.mark.parametrize(("path", "options"), TRANSPORTS)
async def test_each_transport_refuses_a_message_past_the_limit_and_goes_on(desk, path, options):
    server = {"url": desk.url + path, "headers": HEADERS, **options}
    async with platform_with({"s": server}) as platform:
        error, echo = await results(platform, "s", "huge", "echo")

    assert "sent a message of over 32 MiB during huge, which may have taken effect" in error
    assert "Authorization" in echo
    assert desk.calls == [("huge", None), ("echo", None)]


@pytest.mark.parametrize(("path", "options"), TRANSPORTS)
async def test_a_refused_token_is_named_by_its_status(desk, path, options, caplog):
    server = {"url": desk.url + path, "headers": {"Authorization": "Bearer wrong-token"}, **options}
    async with platform_with({"s": server}) as platform:
        reason = await why_unavailable(platform, "s")

    assert "HTTP 401. Check its headers." in reason
    assert "wrong-token" not in reason + caplog.text


async def test_a_port_that_nobody_listens_on():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/mcp"
        async with platform_with({"s": {"url": url}}) as platform:
            assert "The MCP server s didn't connect" in await why_unavailable(platform, "s")


async def answer_on_new_platforms(desk, agent, *answers):
    async with platform_with(desk.settings, store="runs.db") as platform:
        run = await platform.run(agent)
    for answer in answers:
        async with platform_with(desk.settings, store="runs.db", agents=[agent]) as platform:
            [question] = run.questions
            with pytest.raises(InvalidAnswer, match="seats"):
                await platform.answer(question.id, {"seats": 0})
            run = await platform.answer(question.id, answer)
    return run


async def test_finished_rounds_come_from_the_journal(desk):
    run = await answer_on_new_platforms(desk, calling("s", "book"), {"seats": 2}, {"seats": 5})

    assert run.result.value == ["booked 2 5"]
    assert desk.calls == [("book", None), ("book", "booked"), ("book", "booked 2")]


async def test_a_task_is_started_once_and_each_of_its_questions_is_asked(desk):
    run = await answer_on_new_platforms(desk, calling("s", "asking"), {"seats": 2}, False)

    assert run.result.value == [[{"seats": 2}, None]]
    assert desk.answers["q1"] == {"action": "decline"}
    assert desk.calls == [("asking", None)]
    assert not desk.cancelled.is_set()


async def test_a_failed_task_is_an_error(desk):
    async with platform_with(desk.settings) as platform:
        [error] = await results(platform, "s", "failing")

    assert error.endswith("ended as failed: out of paper")


async def test_a_task_that_takes_too_long_is_cancelled(desk):
    async with platform_with({"s": {**desk.settings["s"], "task_timeout": 0.1}}) as platform:
        [error] = await results(platform, "s", "slow")

    assert "didn't end within 0.1 s" in error
    assert desk.cancelled.is_set()


async def test_cancelling_a_run_cancels_its_task(desk):
    async with platform_with(desk.settings) as platform:
        run = await platform.start(calling("s", "slow"))
        await desk.polled.wait()
        await platform.cancel(run.id)

        await asyncio.wait_for(desk.cancelled.wait(), 10)
        assert (await platform.get(run.id)).status is Status.CANCELLED


async def test_a_task_outlives_the_platform_that_started_it(desk):
    agent = calling("s", "slow")
    async with platform_with(desk.settings, store="runs.db") as platform:
        run = await platform.start(agent)
        await desk.polled.wait()
    desk.is_released = True
    async with platform_with(desk.settings, store="runs.db", agents=[agent]) as platform:
        run = await platform.resume(run.id)

    assert run.result.value == [[]]
    assert desk.calls == [("slow", None)]
    assert not desk.cancelled.is_set()
