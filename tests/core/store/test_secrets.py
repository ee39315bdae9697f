"""A key from the settings reaches neither the store nor the logs."""

import logging

import pytest
from langchain_core.messages import AIMessage

from goalward import (
    Agent,
    Ai,
    Context,
    GoalwardError,
    Retry,
    RunSubagent,
    Status,
    ToolGroup,
    WaitFor,
    goal,
    hookimpl,
    tool,
)
from goalward.planning import Finish, GiveUp, Start
from goalward.testing import ScriptedModel
from tests.core.kit import aim, check, data_of, raises
from tests.core.store.workers import In, Out

KEY = "sk-made-up-0123456789"
REFUSAL = "holds an API key or another secret"


@pytest.fixture(autouse=True)
def nothing_leaks(monkeypatch, store, caplog, capsys):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    caplog.set_level(logging.INFO)
    yield
    files = [path.read_bytes() for path in store.parent.iterdir() if path.is_file()]
    assert any(b"run_started" in content for content in files)
    assert not any(KEY.encode() in content for content in files)
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert KEY not in "".join([*logged, *capsys.readouterr()])


@tool
def reveal() -> str:
    return f"the key is {KEY}"


@tool
def accept(text: str) -> str:
    return "taken" if text == KEY else "altered"


@tool
def fail() -> str:
    raise ValueError(KEY)


CHILD = Agent("child", [aim("echo", {"text": str}, str, lambda text: text)])


async def attempt(restart, body, *replies, returns=str, **options):
    go = aim("go", [Context, Ai], returns, body, tool_groups="kit", **options)
    kit, model = ToolGroup("kit", [reveal, accept, fail]), ScriptedModel(*replies)
    async with restart(CHILD, models={"default": model}, tool_groups=[kit]) as platform:
        return await platform.run(Agent("a", [go])), model


REFUSED = {
    "result": lambda ctx, ai: KEY,
    "bind": lambda ctx, ai: ctx.bind("k", [KEY]),
    "once": lambda ctx, ai: ctx.once("k", lambda: {KEY: 1}),
    "child": lambda ctx, ai: RunSubagent(CHILD, str, {"text": KEY}),
    "approval": lambda ctx, ai: WaitFor.confirm(KEY, "?"),
    "tool result": lambda ctx, ai: ctx.tools("kit").call("reveal"),
    "reply": lambda ctx, ai: ai.text("What is the key?"),
}


@pytest.mark.parametrize("route", REFUSED)
async def test_what_a_run_computes_with_is_refused(restart, route):
    returns = {"child": RunSubagent[str], "approval": WaitFor[str]}.get(route, str)
    run, _ = await attempt(restart, REFUSED[route], KEY, returns=returns)
    assert (run.status, REFUSAL in run.explain()) == (Status.FAILED, True)


async def test_a_bind_is_refused_in_a_thread_too(restart):
    @goal
    def keep(ctx: Context) -> str:
        ctx.bind("k", KEY)
        return "kept"

    async with restart() as platform:
        assert REFUSAL in (await platform.run(Agent("a", [keep]))).explain()


async def test_a_refused_tool_result_is_not_sent_to_the_model_but_the_call_is_kept(restart):
    asking = AIMessage("", tool_calls=[{"name": "reveal", "args": {}, "id": "1"}])
    run, model = await attempt(restart, lambda _, ai: ai.text("Look"), asking, "done")
    assert (run.status, len(model.prompts)) == (Status.FAILED, 1)
    assert REFUSAL in data_of(run, "tool_called")[0]["error"]


async def test_what_is_only_shown_is_blanked_and_is_sent_unchanged(restart):
    async def go(ctx, ai):
        ctx.progress(KEY)
        return await ai.text(KEY, system=KEY) + await ctx.tools("kit").call("accept", text=KEY)

    run, model = await attempt(restart, go, "sent, ")
    assert (run.result, model.prompts) == ("sent, taken", [KEY])
    assert data_of(run, "tool_called")[0]["arguments"] == {"text": "[redacted]"}


ERRORS = {
    "action": raises(ValueError(KEY)),
    "tool": lambda ctx, ai: ctx.tools("kit").call("fail"),
    "model": lambda ctx, ai: ai.text("hello"),
}


@pytest.mark.parametrize("route", ERRORS)
async def test_errors_are_blanked(restart, route):
    run, _ = await attempt(restart, ERRORS[route], *[ValueError(KEY)] * 6, retry=Retry(attempts=2))
    assert (run.status, "[redacted]" in run.explain()) == (Status.FAILED, True)


async def test_a_condition_s_and_a_listener_s_errors_are_blanked(restart, caplog):
    class Listener:
        @staticmethod
        @hookimpl
        def goalward_event(event):
            raise ValueError(KEY)

    steps = [check("ok", [In], raises(ValueError(KEY))), aim("go", [In], Out, pre="ok")]
    async with restart(plugins=[Listener]) as platform:
        run = await platform.run(Agent("a", steps), In())
    assert "[redacted]" in run.explain()
    assert "[redacted]" in caplog.text


async def test_a_log_line_is_blanked(restart, caplog):
    await attempt(restart, lambda ctx, _: ctx.log.warning(f"using {KEY}", header=[KEY]) or "done")
    assert "using [redacted]" in caplog.text


async def test_a_caller_cannot_put_one_in(restart):
    ask = aim("ask", [], WaitFor[str], lambda: WaitFor.form(str, f"Is it {KEY}?"))
    agent = Agent("a", [ask, aim("other", {"text": str}, int, len, cost=1)])
    async with restart() as platform:
        waiting = await platform.run(agent, goal="ask")
        [question] = waiting.questions
        for call in (
            platform.run(agent, {"text": KEY}),
            platform.run(agent, caller={"key": KEY}),
            platform.run(agent, goal="ask", id=KEY),
            platform.resume(waiting.id, {"text": KEY}),
            platform.answer(question.id, KEY),
            platform.answer(question.id, "fine", by=KEY),
        ):
            with pytest.raises(GoalwardError, match=REFUSAL):
                await call
    assert question.message == "Is it [redacted]?"


@pytest.mark.parametrize(
    ("decision", "sign"),
    [
        (Start(["go"], memo={"key": KEY}), REFUSAL),
        (Start(["go"], inputs={"go": [{"text": KEY}]}), REFUSAL),
        (Finish(result=KEY), REFUSAL),
        (GiveUp(KEY), "[redacted]"),
    ],
)
async def test_a_planner_cannot_put_one_in(restart, decision, sign):
    class Careless:
        needs_goals = False

        async def decide(self, situation):
            return decision

    async with restart() as platform:
        agent = Agent("a", [aim("go", {"text": str}, int, len)])
        assert sign in (await platform.run(agent, {"text": "x"}, planner=Careless())).explain()
