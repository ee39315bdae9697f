from goalward import Agent, GoalwardError, Platform, ToolGroup, hookimpl
from tests.core.kit import aim


async def test_a_groups_plugin_failure_is_named_beside_the_platforms_own_groups():
    class Notes:
        @hookimpl
        def goalward_tool_groups(self, settings):
            raise GoalwardError("Set the path of the notes.")

    agent = Agent("a", [aim("end", [], int, tool_groups="notes")])
    async with Platform(plugins=[Notes()], tool_groups=[ToolGroup("other", [])]) as platform:
        assert "Set the path of the notes." in (await platform.run(agent)).explain()
