"""What a plugin that follows runs is given: earlier events, and a place around the work."""

import asyncio
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from datetime import datetime

import pytest

from goalward import Agent, Context, Platform, RunSubagent, ToolGroup, hookimpl, run, tool
from tests.core.kit import aim, data_of, models

[Out] = models("Out")
TENANT = ContextVar("tenant", default=None)
AGENT = Agent("Small", [aim("done", [], Out)])


class Tenants:
    def __init__(self):
        self.entered, self.cut_off = [], []

    @hookimpl
    def goalward_carriers(self):
        return {"tenant": self}

    def capture(self, opening):
        return TENANT.get()

    @contextmanager
    def restore(self, events, run_id, scope, call):
        self.entered.append((scope, call))
        place = call["tool"] if call else scope
        token = TENANT.set(f"{events[0].data['carried']['tenant']} in {place}")
        try:
            yield
        except BaseException:
            self.cut_off.append(place)
            raise
        finally:
            TENANT.reset(token)


@tool
def whose() -> str:
    """Name the tenant."""
    return TENANT.get()


@tool
def broken() -> str:
    """Raise."""
    raise KeyError("gone")


@tool
async def endless() -> str:
    """Never return."""
    await asyncio.Event().wait()


GROUPS = [ToolGroup("kit", [whose, broken, endless])]


def calling(name, **options):
    body = lambda ctx: ctx.tools("kit").call(name)  # noqa: E731
    return Agent("Caller", [aim("call", [Context], str, body, tool_groups=["kit"], **options)])


def as_acme(agent, **options):
    context = copy_context()
    context.run(TENANT.set, "acme")
    return context.run(run, agent, tool_groups=GROUPS, **options)


async def test_a_listener_gets_the_earlier_events_even_of_another_platform(tmp_path):
    heard, views = [], []

    class Listener:
        @hookimpl
        def goalward_event(self, event, earlier):
            for each in earlier:
                each.data.clear()
            heard.append([*earlier[:], event])
            views.append(earlier)

    agent = Agent("Gated", [aim("done", [], Out, confirm="Sure?")])
    async with Platform(store=tmp_path / "runs.db") as platform:
        waiting = await platform.run(agent)
    async with Platform(store=tmp_path / "runs.db", agents=[agent], plugins=[Listener()]) as later:
        events = (await later.answer(waiting.questions[0].id, True)).events

    assert heard == [events[: event.seq] for event in events[len(waiting.events) :]]
    assert len(set(views)) == 1
    assert views[0][-1] == events[-2]


async def test_what_is_captured_reaches_a_step_after_a_restart(tmp_path):
    agent = Agent("Gated", [aim("done", [], str, TENANT.get, confirm="Sure?")])
    options = {"store": tmp_path / "runs.db", "agents": [agent], "plugins": [Tenants()]}
    async with Platform(**options) as platform:
        TENANT.set("acme")
        waiting = await platform.run(agent)
        TENANT.set("another")
    async with Platform(**options) as platform:
        assert (await platform.answer(waiting.questions[0].id, True)).result == "acme in done#1"


def test_it_surrounds_each_decision_step_and_tool_call():
    tenants = Tenants()
    finished = as_acme(calling("whose"), plugins=[tenants])

    [called] = data_of(finished, "tool_called")
    call = {part: called[part] for part in ("call", "tool", "began")}
    assert finished.result == "acme in whose"
    assert tenants.entered == [
        ("planner", None),
        ("call#1", None),
        ("call#1", call),
        ("planner", None),
    ]
    assert finished.events[0].at <= datetime.fromisoformat(call["began"]) <= finished.events[-1].at


def test_only_a_call_that_gets_no_event_is_left_by_an_exception():
    tenants = Tenants()
    failed = as_acme(calling("broken"), plugins=[tenants])
    assert (data_of(failed, "tool_called")[0]["error_type"], tenants.cut_off) == ("KeyError", [])

    timed_out = as_acme(calling("endless", timeout=0.05), plugins=[tenants])
    assert (data_of(timed_out, "tool_called"), tenants.cut_off) == ([], ["endless"])


def test_a_child_is_captured_in_its_parents_action():
    async def delegate():
        return await RunSubagent(AGENT, Out)

    finished = as_acme(Agent("Parent", [aim("ask", [], Out, delegate)]), plugins=[Tenants()])

    carried = [data["carried"] for data in data_of(finished, "run_started")]
    assert carried == [{"tenant": "acme"}, {"tenant": "acme in ask#1"}]


def test_the_calls_of_an_actions_own_platform_are_not_the_actions():
    async def nested():
        async with Platform(tool_groups=GROUPS) as platform:
            return (await platform.run(calling("whose"))).result

    finished = as_acme(Agent("Outer", [aim("nest", [], str, nested)]), plugins=[Tenants()])
    assert finished.result == "acme in nest#1"


@contextmanager
def swallowing():
    try:
        yield
    except BaseException:
        return


@contextmanager
def failing_to_leave():
    try:
        yield
    finally:
        raise RuntimeError("clumsy")


@pytest.mark.parametrize(
    ("captured", "manager", "logged"),
    [
        (lambda: 1 / 0, nullcontext, "ZeroDivisionError"),
        (object, nullcontext, "Unable to serialize"),
        (lambda: "sk-0123456789", nullcontext, "captured a secret"),
        (lambda: None, lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: None, failing_to_leave, "clumsy"),
        (lambda: None, swallowing, None),
    ],
)
def test_a_carrier_cannot_harm_a_run(captured, manager, logged, caplog, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")

    class Careless(Tenants):
        def capture(self, opening):
            opening["goals"].clear()
            return captured()

        def restore(self, *_):
            return manager()

    finished = as_acme(calling("endless", timeout=0.05), plugins=[Careless()])

    assert data_of(finished, "step_failed")[0]["error"]["type"] == "TimedOut"
    assert "carried" not in finished.events[0].data
    said = "".join(r.getMessage() for r in caplog.records if r.name != "goalward.runs")
    assert logged in said if logged else not said


def test_what_is_no_carrier_keeps_its_plugin_out():
    class Wrong:
        @hookimpl
        def goalward_carriers(self):
            return {"tenant": print}

    assert "not a dict of names to carriers" in Platform(plugins=[Wrong()]).plugins[-1].error
