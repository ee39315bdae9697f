"""`goalward plugins` also tries what would otherwise load only when it is used."""

from tests.core.cli.command import as_json, goalward
from tests.core.registry.site import site

__all__ = ["site"]

LAZY = """
def make():
    import acme_absent

@hookimpl
def goalward_planners():
    return {"lazy": make, "hollow": object}

@hookimpl
def goalward_commands():
    import acme_missing
"""


def test_planners_and_commands_that_would_fail_are_reported(site):
    site.install("lazy", LAZY)

    lazy, hollow, commands = as_json("plugins")["problems"]

    assert lazy.startswith("The planner lazy of acme-lazy 1.0 failed to load")
    assert "No module named 'acme_absent'" in lazy
    assert "is not a planner" in hollow
    assert "No module named 'acme_missing'" in commands
    assert lazy in goalward("plugins").stdout


def test_our_own_have_no_problems(site):
    assert as_json("plugins")["problems"] == []
