"""Finds things in the page as a person would."""

from urllib.parse import parse_qs

import pytest

MARKS = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def group(scope, name):
    return scope.get_by_role("group", name=name, exact=True)


def node(page, id):
    return page.locator(f'[data-node="{id}"]')


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, name):
    return scope.get_by_label(name, exact=True).and_(scope.locator(":not([type=checkbox])"))


def card_of(page, run):
    return page.get_by_role("article", name=f"Question {run.questions[0].id}", exact=True)


def status(page):
    return page.locator(".title .badge")


async def shown_id(page):
    """The id of the run that the page has gone to."""
    await status(page).wait_for()
    return parse_qs(page.url.partition("?")[2])["id"][0]
