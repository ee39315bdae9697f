import subprocess
import sys

import pytest

from goalward import Agent, GoalwardError, NotFound, Platform, Status, hookimpl, run
from tests.core.kit import aim, models
from tests.core.registry.site import PLANNER

(Out,) = models("Out")
AGENT = Agent("Small", [aim("done", [], Out)])


def plugin(name, platform=None):
    return next(found for found in (platform or Platform()).plugins if found.name == name)


def test_an_installed_planner_is_found_by_name(site):
    site.install("one", PLANNER.format(name="first"))
    assert run(AGENT, planner="first").actions == ["done"]
    assert (plugin("one").distribution, plugin("one").version) == ("acme-one", "1.0")


@pytest.mark.parametrize(
    "ending",
    [
        "raise RuntimeError('halfway')",
        "raise SystemExit('halfway')",
        "@hookimpl\ndef goalward_agents():\n    raise RuntimeError('halfway')",
    ],
)
def test_a_plugin_that_raises_halfway_leaves_nothing_and_harms_no_other(site, ending):
    listener = "@hookimpl\ndef goalward_event(event):\n    open('heard', 'w').close()\n"
    site.install("a", PLANNER.format(name="before"))
    site.install("b", PLANNER.format(name="broken") + listener + ending)
    site.install("c", PLANNER.format(name="after"))
    assert {"before", "broken", "after"} & set(Platform().planners) == {"before", "after"}
    assert "halfway" in plugin("b").error
    assert run(AGENT, planner="after").status is Status.COMPLETED
    assert not (site.folder / "heard").exists()
    with pytest.raises(NotFound, match=r"b failed to load: .*halfway"):
        run(AGENT, planner="broken")


@pytest.mark.parametrize(
    "choice", ['disable = ["slow"]', 'disable = "Acme_Slow"', 'allow = ["goalward-goap"]']
)
def test_a_plugin_that_is_kept_out_is_not_imported(site, choice):
    site.install("slow", PLANNER.format(name="slow"))
    site.write("goalward.toml", f"[plugins]\n{choice}")
    assert run(AGENT).status is Status.COMPLETED
    assert plugin("slow").disabled
    with pytest.raises(NotFound, match="keep the plugin slow out"):
        run(AGENT, planner="slow")
    assert "acme_slow" not in sys.modules


@pytest.mark.parametrize(
    ("choice", "meant"),
    [
        ('disable = ["slwo"]', "slow"),
        ('disable = ["acme-sloww"]', "acme-slow"),
        ('allow = ["goap", "slo"]', "slow"),
    ],
)
def test_a_misspelt_name_of_a_plugin_is_refused_before_any_is_imported(site, choice, meant):
    site.install("slow", PLANNER.format(name="slow"))
    site.write("goalward.toml", f"[plugins]\n{choice}")
    with pytest.raises(GoalwardError, match=rf"is not installed\. Did you mean {meant}\?"):
        run(AGENT)
    assert "acme_slow" not in sys.modules


@pytest.mark.parametrize("names", ["other,two", '["two"]', "two"])
def test_two_planners_of_one_name_are_an_error_until_one_is_disabled(site, monkeypatch, names):
    site.install("one", PLANNER.format(name="fast"))
    site.install("two", PLANNER.format(name="fast"))
    with pytest.raises(GoalwardError, match=r"acme-one 1\.0 and by acme-two 1\.0"):
        run(AGENT, planner="fast")
    assert run(AGENT).status is Status.COMPLETED
    monkeypatch.setenv("GOALWARD_PLUGINS__DISABLE", names)
    assert run(AGENT, planner="fast").status is Status.COMPLETED


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("@hookimpl\ndef goalward_planers(): ...", "Did you mean goalward_planners"),
        ("@hookimpl\nasync def goalward_event(event): ...", "is async"),
        ("@hookimpl\nasync def goalward_event(event): yield", "is async"),
        ("@hookimpl\ndef goalward_tool_groups(settings=None): ...", "has a default for settings"),
        ("@hookimpl\ndef goalward_tool_groups(config): ...", "config"),
        ("@hookimpl\ndef goalward_tool_groups(): return [len]", "not a ToolGroup"),
        ("@hookimpl\ndef goalward_agents(): return object()", "Put it in a list"),
        ("@hookimpl\ndef goalward_planners(): return [object]", "not a dict"),
        ("def goalward_planners(): ...", "@goalward.hookimpl"),
        (
            "@hookimpl\ndef goalward_agents(): ...\ndef goalward_event(event): ...",
            "goalward_event would never be called",
        ),
    ],
)
def test_a_hook_that_could_not_work_is_refused(site, source, complaint):
    site.install("odd", source)
    assert complaint in plugin("odd").error


def test_a_listener_cannot_harm_the_run_or_another_listener(caplog):
    heard = []

    class Careless:
        @hookimpl
        def goalward_event(self, event):
            event.data.clear()
            raise RuntimeError("deaf")

    class Careful:
        @hookimpl
        def goalward_event(self, event):
            heard.append(event)

    finished = run(AGENT, plugins=[Careless(), Careful()])
    assert finished.result == Out()
    assert heard == finished.events
    assert "deaf" in caplog.text


async def test_offered_agents_are_served_and_a_shared_goal_needs_its_agent():
    class Offering:
        @hookimpl
        def goalward_agents(self):
            return [AGENT, Agent("Other", [aim("done", [], Out)])]

    async with Platform(plugins=[Offering()]) as platform:
        assert (await platform.run("Small")).result == Out()
        assert (await platform.run("Other.done")).agent == "Other"
        with pytest.raises(NotFound, match=r"Other\.done or Small\.done"):
            await platform.run("done")


def test_a_tool_group_is_made_from_the_plugins_own_settings(site):
    site.install(
        "weather",
        """
        from pydantic import BaseModel
        from goalward import ToolGroup

        class Weather(BaseModel):
            city: str

        @hookimpl
        def goalward_tool_groups(settings):
            return [ToolGroup(settings.section("weather", Weather).city, [])]
        """,
    )
    assert "city: Field required. Set them under [weather]" in plugin("weather").error
    site.write("goalward.toml", '[weather]\ncity = "Oslo"')
    assert plugin("weather").offers == {"tool group": ["Oslo"]}


def test_a_run_without_a_model_imports_no_heavy_library(site):
    script = """
import sys, goalward

@goalward.goal
def done() -> str:
    return "ok"

print(goalward.run(goalward.Agent("A", [done]), models={"default": "ollama:qwen3"}).result)
print([m for m in sys.modules if m.startswith(("langchain", "rich", "typer", "genai_prices"))])
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout == "ok\n[]\n"
