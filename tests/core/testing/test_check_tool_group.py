"""Each kind of broken tool group is told what it broke."""

import asyncio
import io
import re
from contextlib import asynccontextmanager

import pytest
from pydantic import BaseModel

from goalward import GoalwardError, NotFound, ToolGroup, hookimpl
from goalward.testing import check_tool_group


def double(number: int) -> int:
    """Double a number."""
    return 2 * number


def undescribed(number: int) -> int:
    return number


def untyped(number):
    """Take anything."""


def größe() -> int:  # noqa: PLC2401
    """Measure."""
    return 1


def mistyped() -> int:
    """Count."""
    return "many"


def opaque():
    """Make something."""
    return object()


@asynccontextmanager
async def will_not_open():
    raise OSError("no server")
    yield


@asynccontextmanager
async def will_not_close():
    yield [double]
    raise OSError("still busy")


@asynccontextmanager
async def leaves_a_task():
    task = asyncio.create_task(asyncio.Event().wait())
    yield [double]
    assert not task.done()


@asynccontextmanager
async def never_closes():
    yield [double]
    await asyncio.Event().wait()


def shares_a_client():
    client = io.StringIO()

    def read() -> str:
        """Read from the client."""
        return client.read()

    @asynccontextmanager
    async def opened():
        try:
            yield [read]
        finally:
            client.close()

    return opened


class Scale(BaseModel):
    factor: int


class Plugin:
    @hookimpl
    def goalward_tool_groups(self, settings):
        factor = settings.section("scales", Scale).factor

        def scale(number: int) -> int:
            """Scale a number."""
            return factor * number

        return [ToolGroup("scales", [scale], "Arithmetic")]


async def test_a_sound_group_passes_and_gives_its_results_in_an_async_test():
    group = ToolGroup("sums", [double], "Arithmetic")

    assert check_tool_group(group, {"double": {"number": 4}}) == {"double": 8}


def test_a_plugins_group_is_found_by_name_with_its_settings():
    calls, settings = {"scale": {"number": 2}}, {"scales": {"factor": 3}}

    assert check_tool_group("scales", calls, settings=settings, plugins=[Plugin()]) == {"scale": 6}
    with pytest.raises(NotFound, match=r"factor: Field required.*\[scales\]"):
        check_tool_group("scales", plugins=[Plugin()])


@pytest.mark.parametrize(
    ("tools", "calls", "clause", "case"),
    [
        ([], {}, "It opens", "no tools"),
        ([42], {}, "It opens", "42 is not a tool"),
        (will_not_open, {}, "It opens", "no server"),
        (will_not_close, {}, "closes cleanly", "still busy"),
        (leaves_a_task, {}, "closes cleanly", "left a task"),
        (shares_a_client(), {"read": {}}, "again after closing", "closed file"),
        ([double, double], {}, "own name", "2 tools are named double"),
        ([größe], {}, "own name", "shown as gr__e"),
        ([undescribed], {}, "can tell", "undescribed has no docstring"),
        ([untyped], {}, "can tell", "number of untyped has no type"),
        ([mistyped], {"mistyped": {}}, "sample call", "another type"),
        ([opaque], {"opaque": {}}, "sample call", "not JSON"),
        ([double], {"double": {}}, "sample call", "number: Field required"),
        ([double], {"dubble": {}}, "sample call", "Did you mean double"),
    ],
)
def test_a_fault_breaks_its_own_clause_and_no_other(tools, calls, clause, case):
    with pytest.raises(AssertionError, match=case) as raised:
        check_tool_group(ToolGroup("sums", tools, "Arithmetic"), calls)

    [broken] = re.findall("^- .*", str(raised.value), re.MULTILINE)
    assert clause in broken


def test_a_group_that_never_closes_does_not_hang_the_test():
    with pytest.raises(AssertionError, match="its first use: no end after"):
        check_tool_group(ToolGroup("sums", never_closes, "Arithmetic"), timeout=0.2)


def test_a_group_needs_a_description():
    with pytest.raises(AssertionError, match="the group has no description"):
        check_tool_group(ToolGroup("sums", [double]))


def test_a_list_is_not_a_group():
    with pytest.raises(GoalwardError, match="Pass a ToolGroup"):
        check_tool_group([double])
