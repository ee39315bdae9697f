"""The advice on installing one of our own packages follows how core was installed."""

import json
import re

import pytest

from goalward import Agent, NotFound, Platform, run
from tests.core.kit import aim
from tests.core.registry.site import site

__all__ = ["site"]

GIT = {"url": "https://example.com/goalward.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


def advice(site, monkeypatch, origin, installer="pip"):
    (site.folder / (info := "goalward_core-9.dist-info")).mkdir()
    site.write(f"{info}/METADATA", "Metadata-Version: 2.1\nName: goalward-core\nVersion: 9\n")
    site.write(f"{info}/INSTALLER", installer)
    site.write(f"{info}/direct_url.json", json.dumps(origin))
    monkeypatch.setattr("goalward._registry.loading.entry_points", lambda group: [])
    with pytest.raises(NotFound) as refusal:
        run(Agent("a", [aim("go", [], str)], planner="utility"))
    return str(refusal.value).partition("goalward-utility")[2]


def test_after_an_install_from_git(site, monkeypatch):
    url = "git\\+https://example.com/goalward.git@abc#subdirectory=planners/utility"
    assert re.fullmatch(
        f": uv pip install '?{url}'? --python .+", advice(site, monkeypatch, GIT, "uv")
    )


@pytest.mark.parametrize(
    ("core", "part"),
    [("core", "planners/utility"), ("goalward_core-9-py3.whl", "goalward_utility-9-py3.whl")],
)
def test_after_an_install_from_a_clone_or_a_wheel(site, monkeypatch, core, part):
    (site.folder / part).mkdir(parents=True)
    said = advice(site, monkeypatch, {"url": (site.folder / core).as_uri()})
    assert said == f": pip install {site.folder / part}"


def test_after_the_clone_has_gone(site, monkeypatch):
    said = advice(site, monkeypatch, {"url": (site.folder / "core").as_uri()})
    assert said == ", which is planners/utility in Goalward's repository."


def test_a_part_of_another_release_is_not_loaded(monkeypatch):
    monkeypatch.setattr("goalward._registry.loading._core_release", lambda: "9")
    [goap] = [plugin for plugin in Platform().plugins if plugin.name == "goap"]
    assert "and core of 9. Install the package goalward-goap" in goap.error
