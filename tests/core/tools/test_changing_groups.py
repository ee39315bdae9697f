"""A tool group that gives a function in place of its list."""

from contextlib import asynccontextmanager

from goalward import Agent, Context, GoalwardError, Platform, Status, ToolGroup, goal


def one() -> int:
    return 1


def two() -> int:
    return 2


@goal(tool_groups=["numbers"])
async def use(name: str, ctx: Context) -> int:
    return await ctx.tools("numbers").call(name)


async def test_its_tools_are_listed_on_each_use_and_a_failure_is_not_kept():
    offered, openings = [one], []

    async def listed():
        if not offered:
            raise GoalwardError("the shelf is empty")
        return offered

    @asynccontextmanager
    async def opened():
        openings.append(1)
        yield listed

    agent = Agent("User", [use])
    async with Platform(tool_groups=[ToolGroup("numbers", opened)]) as platform:
        assert (await platform.run(agent, {"name": "one"})).result == 1
        offered.clear()
        run = await platform.run(agent, {"name": "one"})
        offered.append(two)
        assert (await platform.run(agent, {"name": "two"})).result == 2
        assert "has no tool one" in (await platform.run(agent, {"name": "one"})).explain()

    assert run.status is Status.STUCK
    assert "the tool group numbers is unavailable: the shelf is empty" in run.explain()
    assert len(openings) == 1
