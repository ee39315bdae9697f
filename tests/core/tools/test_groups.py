import asyncio
from contextlib import asynccontextmanager
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field

from goalward import Agent, Context, DefinitionError, Platform, Retry, Status, ToolGroup, goal
from tests.core.kit import aim, models, step

Answer, Report = models("Answer Report")


def following(day: date, name: str = "") -> date:
    return date.fromordinal(day.toordinal() + 1)


def caller(body, **options):
    return Agent("Caller", [aim("use", [Context], str, body, tool_groups=["days"], **options)])


async def next_day(ctx):
    found = await ctx.tools("days").call("following", day=date(2024, 2, 28), name="leap")
    return found.isoformat()


async def run_with(tools, agent):
    groups = [ToolGroup("days", tools)]
    async with Platform(tool_groups=groups, settings={"backoff": 0}) as platform:
        return await platform.run(agent)


async def test_a_tool_is_called_without_a_model():
    assert (await run_with([following], caller(next_day))).result == "2024-02-29"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (lambda ctx: ctx.tools("days").call("folowing"), "Did you mean following?"),
        (lambda ctx: ctx.tools("days").call("following", day="soon"), "are not valid: day"),
        (lambda ctx: ctx.tools("days").call("following", day=date.max), "ValueError: year"),
        (lambda ctx: ctx.tools("git"), 'Add tool_groups=["git"]'),
    ],
)
async def test_a_bad_call_fails_the_action(body, complaint):
    assert complaint in (await run_with([following], caller(body))).error


async def test_a_retry_repeats_the_call_that_failed_and_no_other():
    made = []

    def send(what: str) -> str:
        made.append(what)
        if made == ["a", "b"]:
            raise ConnectionError
        return what

    async def both(ctx):
        return "".join([await ctx.tools("days").call("send", what=what) for what in "ab"])

    run = await run_with([send], caller(both, retry=Retry(on=ConnectionError)))
    assert (run.result, made) == ("ab", ["a", "b", "b"])


async def test_a_group_is_entered_once_on_first_use_and_left_in_the_same_task():
    tasks = []

    @asynccontextmanager
    async def opened():
        tasks.append(asyncio.current_task())
        await asyncio.sleep(0)
        yield [following]
        tasks.append(asyncio.current_task())

    agent = caller(next_day)
    platform = Platform(tool_groups=[ToolGroup("days", opened)])
    await platform.plan(agent)
    assert tasks == []
    runs = await asyncio.gather(platform.run(agent), platform.run(agent))
    assert ([run.result for run in runs], len(tasks)) == (["2024-02-29"] * 2, 1)
    await asyncio.create_task(platform.close())
    assert tasks == [tasks[0]] * 2


def failing(error):
    @asynccontextmanager
    async def opened():
        raise error
        yield

    return opened


@pytest.mark.parametrize(
    "error", [OSError("no server"), ExceptionGroup("in a task", [OSError("no server")])]
)
async def test_a_group_that_cannot_open_gives_its_reason(error):
    run = await run_with(failing(error), caller(next_day))
    assert run.status is Status.STUCK
    assert "days is unavailable: OSError: no server" in run.explain()


async def test_the_run_goes_round_a_group_that_cannot_open():
    steps = [step("online", [], Answer, tool_groups=["days"]), step("offline", [], Answer, cost=5)]
    agent = Agent("Either", [*steps, aim("report", [Answer], Report)])
    assert (await run_with(failing(OSError()), agent)).actions == ["offline", "report"]


async def test_a_group_that_cannot_close_is_logged(caplog):
    @asynccontextmanager
    async def opened():
        yield [following]
        raise OSError("stuck open")

    assert (await run_with(opened, caller(next_day))).status is Status.COMPLETED
    assert "stuck open" in caplog.text


async def test_closing_does_not_wait_for_a_group_that_never_opens():
    entered = asyncio.Event()

    @asynccontextmanager
    async def opened():
        entered.set()
        yield await asyncio.Future()

    before = asyncio.all_tasks()
    async with Platform(tool_groups=[ToolGroup("days", opened)]) as platform:
        await platform.start(caller(next_day))
        await entered.wait()
    assert asyncio.all_tasks() == before


@pytest.mark.parametrize("arguments", [([following], "days"), ("days", object()), ("days", "git")])
def test_a_group_that_is_written_wrongly_is_refused(arguments):
    with pytest.raises(DefinitionError, match=r"ToolGroup\("):
        ToolGroup(*arguments)


async def test_a_direct_call_passes_and_returns_exact_values():
    class Scan(BaseModel):
        pages: int = Field(default=0, serialization_alias="pageCount")
        at: datetime
        image: bytes = b""

    def rescan(scan: Scan, image: bytes) -> Scan:
        return scan.model_copy(update={"image": image})

    def untyped():
        return (1, 2)

    first, got = Scan(at=datetime(2026, 3, 25, tzinfo=ZoneInfo("Europe/London"))), []

    @goal(tool_groups=["kit"])
    async def use(ctx: Context) -> int:
        got.append(await ctx.tools("kit").call("rescan", scan=first, image=b"\xff"))
        return await ctx.tools("kit").call("untyped")

    async with Platform(tool_groups=[ToolGroup("kit", [rescan, untyped])]) as platform:
        run = await platform.run(Agent("User", [use]))
    assert (got[0].at.tzinfo, got[0].image) == (first.at.tzinfo, b"\xff")
    assert got[0].model_fields_set == {"at", "image"}
    assert "Declare the tool's return type" in run.explain()
