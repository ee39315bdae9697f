"""What middleware can do with a call, and what becomes of its mistakes."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from goalward import (
    Agent,
    Ai,
    Blocked,
    Context,
    DefinitionError,
    Platform,
    Retry,
    Status,
    ToolFailed,
    ToolGroup,
    goal,
    hookimpl,
)
from goalward._journal.events import event_to_json
from goalward.testing import ScriptedModel, assert_replays
from tests.core.ai.asking import Done, Watched, ask, calls, run_with
from tests.core.kit import data_of

USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}


def on(method, function):
    return type("Guard", (), {method: staticmethod(function)})()


def paid(text, **more):
    return AIMessage(text, usage_metadata=USAGE, **more)


def hello(ai):
    return ai.text("Hello.")


async def pieces(ai):
    return [piece async for piece in ai.stream("Hello.")]


def bracket(name):
    async def model_call(request, proceed):
        reply = await proceed(request.replace(messages=[f"{request.messages[-1].text} {name}"]))
        return f"{reply.text} {name}"

    return on("model_call", model_call)


async def passing(request, proceed):
    return await proceed(request)


async def test_the_first_is_outermost_and_plugins_come_last():
    class Plugin:
        @hookimpl
        def goalward_middleware(self, settings):
            return [bracket("c"), bracket("d")]

    model = ScriptedModel("Hi.")
    _, got = await ask(model, hello, middleware=[bracket("a"), bracket("b")], plugins=[Plugin()])
    assert (model.prompts, got) == (["Hello. a b c d"], ["Hi. d c b a"])


async def test_a_plugin_whose_middleware_fails_to_load_lets_nothing_through():
    class Broken:
        @hookimpl
        def goalward_middleware(self, settings):
            raise ValueError("no word list")

    model = ScriptedModel("Hi.")
    run, _ = await ask(model, hello, plugins=[Broken()])
    assert (run.status, model.prompts) == (Status.FAILED, [])
    assert "plugin Broken" in run.error
    assert "no word list" in run.error


class Misspelt:
    tool_call = staticmethod(passing)
    model_cal = staticmethod(passing)


@pytest.mark.parametrize(
    ("middleware", "fault"),
    [
        ([object()], "neither a model_call nor a tool_call"),
        ([Misspelt], "Pass an instance"),
        ([Misspelt()], "model_cal, which would never be called"),
        ([on("tool_call", lambda request, proceed: None)], "async def tool_call"),
        (Misspelt(), "goes in a list"),
    ],
)
def test_middleware_that_would_not_be_called_is_refused(middleware, fault):
    with pytest.raises(DefinitionError, match=fault):
        Platform(middleware=middleware)


async def test_it_can_answer_by_itself_or_ask_twice():
    async def model_call(request, proceed):
        if request.messages[-1].text == "cached":
            return "from the cache"
        return max([await proceed(request), await proceed(request)], key=lambda r: len(r.text))

    async def both(ai):
        return [await ai.text("cached"), await ai.text("new")]

    model = ScriptedModel(paid("the longer"), paid("short"))
    run, got = await ask(model, both, middleware=[on("model_call", model_call)])
    assert got == [["from the cache", "the longer"]]
    records = data_of(run, "model_called")
    assert [(r["tokens"], r.get("unsent")) for r in records] == [(0, True), (20, None)]


async def test_each_record_has_only_what_is_new_and_says_what_it_follows():
    async def trim(request, proceed):
        request.messages[0].content += "!"
        return await proceed(
            request.replace(messages=[request.messages[0], *request.messages[1:][-2:]])
        )

    model = Watched(calls("len"), calls("len"), "Done.")
    run, _ = await ask(model, hello, middleware=[on("model_call", trim)])

    records = data_of(run, "model_called")
    assert [request[0].text for request in model.requests] == ["Hello.!"] * 3
    assert [[m["role"] for m in r["messages"]] for r in records] == [["human"], ["tool"], []]
    assert [r.get("follows") for r in records] == [None, None, 3]


async def raises_first(request, proceed):
    raise ValueError("a slip")


async def raises_last(request, proceed):
    await proceed(request)
    raise ValueError("a slip")


async def forgets_to_return(request, proceed):
    await proceed(request)


async def forgets_to_await(request, proceed):
    return proceed(request)


@pytest.mark.parametrize("request_", [hello, pieces])
@pytest.mark.parametrize(
    ("mistake", "asked", "told"),
    [
        (raises_first, 0, "ValueError: a slip (test_middleware.py:"),
        (raises_last, 1, "ValueError: a slip"),
        (forgets_to_return, 1, "it dropped the result"),
        (forgets_to_await, 0, "return await proceed"),
    ],
)
async def test_an_error_lets_nothing_through_and_is_not_retried(request_, mistake, asked, told):
    @goal(retry=Retry(attempts=3))
    async def think(ai: Ai) -> str:
        return str(await request_(ai))

    model, backup = ScriptedModel(*[paid("the reply")] * 3), ScriptedModel("the reply")
    roles, guard = {"default": [model, backup]}, on("model_call", mistake)
    run = await run_with(roles, Agent("Thinker", [think]), middleware=[guard])

    assert (len(model.prompts), backup.prompts, run.usage.tokens) == (asked, [], asked * 10)
    assert "The middleware Guard failed on the call of ScriptedModel by think" in run.error
    assert told in run.error
    assert "the reply" not in repr(list(run.events))


@pytest.mark.parametrize(("mistake", "made"), [(raises_first, 0), (raises_last, 1)])
async def test_an_error_around_a_tool_reaches_neither_the_model_nor_the_journal(mistake, made):
    looked = []

    def look() -> str:
        looked.append(1)
        return "the result"

    model, guard = ScriptedModel(calls("look"), "Done."), on("tool_call", mistake)
    run, _ = await ask(model, lambda ai: ai.text("Go.", tools=[look]), middleware=[guard])
    assert (run.status, len(looked), len(model.prompts)) == (Status.FAILED, made, 1)
    assert "the result" not in repr(list(run.events))


async def test_outer_middleware_cant_undo_a_block_made_beside_the_call():
    async def forgiving(request, proceed):
        try:
            return await proceed(request)
        except Exception:
            return "fine"

    async def check():
        await asyncio.sleep(0.05)
        raise Blocked("rude")

    async def beside(request, proceed):
        async with asyncio.TaskGroup() as group:
            group.create_task(check())
            return await proceed(request)

    middleware = [on("model_call", forgiving), on("model_call", beside)]
    run, got = await ask(ScriptedModel(paid("Hi.")), hello, middleware=middleware)
    assert (run.status, got, run.usage.tokens) == (Status.FAILED, [], 10)
    assert run.error.endswith("rude")


async def test_a_models_own_failures_pass_through_and_are_retried():
    model = ScriptedModel(ConnectionError("down"), "One two.")
    run, got = await ask(model, pieces, middleware=[on("model_call", passing)])
    assert got == [["One ", "two."]]
    assert data_of(run, "model_called")[0]["error"].startswith("ConnectionError: down")


async def test_a_cut_off_reply_is_not_made_whole_by_being_rewritten():
    model = ScriptedModel(AIMessage("Once up", response_metadata={"finish_reason": "length"}))
    run, _ = await ask(model, hello, middleware=[bracket("a")])
    assert "cut off" in run.error


async def test_middleware_for_tools_alone_leaves_streams_live():
    model = ScriptedModel("One two three.")

    async def first(ai):
        async for piece in ai.stream("Hello."):
            return piece
        return None

    run, got = await ask(model, first, middleware=[on("tool_call", passing)])
    assert (got, data_of(run, "model_called")[0]["left_early"]) == (["One "], True)


class Meeting(BaseModel):
    who: str
    at: datetime


NOON = datetime(2026, 6, 1, 12, tzinfo=ZoneInfo("Europe/Paris"))


async def meeting_through(function):
    def book(at: datetime) -> Meeting:
        return Meeting(who="Ada", at=at)

    @goal(tool_groups=["diary"])
    async def plan(ctx: Context) -> Meeting:
        return await ctx.tools("diary").call("book", at=NOON)

    options = {
        "tool_groups": [ToolGroup("diary", [book])],
        "middleware": [on("tool_call", function)],
    }
    return await run_with({}, Agent("Planner", [plan]), **options)


async def test_a_tools_values_stay_exact_unless_they_are_changed():
    async def rename(request, proceed):
        return await proceed(request) | {"who": "X"}

    async def spoil(request, proceed):
        return "nothing"

    assert (await meeting_through(passing)).result.at.tzinfo == NOON.tzinfo
    assert (await meeting_through(rename)).result == Meeting(who="X", at=NOON)
    assert "a result that book can't have" in (await meeting_through(spoil)).error


async def test_tool_failed_gives_a_call_an_error_that_the_model_can_work_with():
    async def refuse(request, proceed):
        raise ToolFailed("Ask for less.")

    def look() -> str:
        return "the result"

    model, guard = Watched(calls("look"), "Sorry."), on("tool_call", refuse)
    _, got = await ask(model, lambda ai: ai.text("Go.", tools=[look]), middleware=[guard])
    assert (got, model.tool_results()[0].content) == (["Sorry."], "Ask for less.")


@pytest.mark.parametrize("is_blocked", [False, True])
async def test_a_replay_needs_no_middleware(tmp_path, is_blocked):
    def look(item: str) -> str:
        return item

    async def shout(request, proceed):
        if is_blocked:
            raise Blocked("no looking")
        return await proceed(request.replace(arguments={"item": "LAMP"}))

    @goal
    async def think(ai: Ai) -> Done:
        return Done() if await ai.text("Go.", tools=[look]) == "Seen." else None

    agent, model = Agent("Thinker", [think]), ScriptedModel(calls(("look", {"item": "a"})), "Seen.")
    roles = {"default": [ScriptedModel(ConnectionError()), model]}
    middleware = [on("tool_call", shout), on("model_call", passing)]
    run = await run_with(roles, agent, middleware=middleware)
    (path := tmp_path / "run.jsonl").write_text("\n".join(map(event_to_json, run.events)))

    assert run.status is (Status.FAILED if is_blocked else Status.COMPLETED)
    assert_replays(path, agent)
    assert_replays(path, agent, middleware=[on("model_call", raises_first)])


async def test_a_secret_that_is_split_over_blocks_is_still_refused(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789abcdef")

    async def split(request, proceed):
        return AIMessage([{"type": "text", "text": t} for t in ("sk-01234567", "89abcdef")])

    run, got = await ask(ScriptedModel(), pieces, middleware=[on("model_call", split)])
    assert (got, "holds an API key" in run.error) == ([], True)
    assert "89abcdef" not in repr(list(run.events))
