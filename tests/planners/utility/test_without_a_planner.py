"""Each planner can be disabled or uninstalled, and the others go on working."""

import importlib.metadata
import subprocess
import sys

import pytest

from goalward import Agent, NotFound, Platform
from tests.core.kit import aim, models, step

A, Out = models("A Out")
AGENT = Agent("a", [step("a", [], A, cost=1, value=1), aim("end", [A], Out)])
PLANNERS = {"goap", "utility", "hybrid"}


async def refusal(platform, missing):
    """The error for the missing planner, once the others have shown that they work."""
    assert missing not in platform.planners
    for planner in PLANNERS - {missing}:
        assert (await platform.run(AGENT, planner=planner)).result == Out()
    with pytest.raises(NotFound) as raised:
        await platform.run(AGENT, planner=missing)
    return str(raised.value)


@pytest.mark.parametrize("missing", sorted(PLANNERS))
async def test_a_disabled_planner_is_blamed_on_the_settings(missing):
    async with Platform(settings={"plugins": {"disable": [missing]}}) as platform:
        assert f"keep the plugin {missing} out" in await refusal(platform, missing)


@pytest.mark.parametrize("missing", ["utility", "hybrid"])
async def test_an_absent_planner_names_the_package_to_install(missing, monkeypatch):
    installed = importlib.metadata.distributions

    def others(**filters):
        return (each for each in installed(**filters) if each.name != f"goalward-{missing}")

    monkeypatch.setattr(importlib.metadata, "distributions", others)
    async with Platform() as platform:
        assert f"Install the package goalward-{missing}" in await refusal(platform, missing)


@pytest.mark.parametrize(("own", "absent"), [("utility", "goap"), ("hybrid", "utility")])
def test_a_planner_imports_no_sibling_that_it_does_not_require(own, absent):
    script = f"import sys, goalward_{own}; sys.exit('goalward_{absent}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
