"""The reference leaves nothing out, and the manual's links lead somewhere."""

import dataclasses
import importlib
import inspect
import re
from typing import get_args, get_type_hints
from urllib.parse import unquote, urlsplit

import pytest
import typer

import goalward
from goalward._cli.app import app
from goalward._cli.output import EXIT_CODES
from goalward._declarations.options import GoalOptions
from goalward._registry import hooks
from tests.docs.pages import PAGES, REPOSITORY, Page
from tests.packaging.surface import MODULES


def missing_from(name, expected):
    return sorted(set(expected) - Page(REPOSITORY / "docs" / name).names)


def members(value):
    """What a class of ours declares for callers, less what it overrides from a library."""
    if not inspect.isclass(value):
        return []
    own = {*vars(value), *inspect.get_annotations(value)}
    inherited = {name for base in value.__bases__ for name in dir(base)}
    return [name for name in own - inherited if not name.startswith("_")]


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_and_its_members(name):
    module = importlib.import_module(name)
    inner = [member for public in module.__all__ for member in members(getattr(module, public))]

    # The patterns' options are on their own page.
    elsewhere = Page(REPOSITORY / "docs/patterns.md").names if name == "goalward_patterns" else ()
    assert missing_from("api.md", {*module.__all__, *inner}.difference(elsewhere)) == []


def test_every_option_of_a_step():
    assert missing_from("api.md", GoalOptions.__optional_keys__) == []


def test_every_hook():
    assert missing_from("api.md", [n for n in vars(hooks) if n.startswith("goalward_")]) == []


def test_every_kind_of_event():
    assert missing_from("events.md", get_args(get_type_hints(goalward.Event)["kind"])) == []


def test_every_command_and_flag():
    group = typer.main.get_command(app)
    parameters = [p for command in (group, *group.commands.values()) for p in command.params]
    flags = [flag for parameter in parameters for flag in parameter.opts if flag.startswith("-")]

    assert missing_from("commands.md", [*group.commands, *flags]) == []


def test_every_status_has_its_exit_code():
    text = (REPOSITORY / "docs/commands.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+) \| `([A-Z_]+)`", text, re.MULTILINE)

    assert {status: int(code) for code, status in rows} == EXIT_CODES


def test_every_setting():
    core = goalward.Settings({})._core
    budget = [field.name for field in dataclasses.fields(core.budget)]
    settings = [*type(core).model_fields, *type(core.plugins).model_fields, *budget]

    assert missing_from("settings.md", settings) == []


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_relative_links_resolve(page):
    for link in (link for link in map(urlsplit, page.links) if not link.scheme):
        target = page.path.parent / unquote(link.path) if link.path else page.path

        assert target.exists(), link.geturl()
        if link.fragment and target.suffix == ".md":
            assert link.fragment in Page(target).anchors, link.geturl()


def test_the_readme_lists_every_page():
    pages = {f"docs/{path.name}" for path in REPOSITORY.glob("docs/*.md")}

    assert pages <= set(Page(REPOSITORY / "README.md").links)
