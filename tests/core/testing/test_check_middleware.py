"""Each kind of broken middleware is told what it broke."""

import asyncio
import re

import pytest

from goalward import NotFound
from goalward.testing import check_middleware
from tests.core.ai.test_middleware import forgets_to_return, on, passing


async def needs_text(request, proceed):
    return await proceed(request.replace(messages=[m.content.strip() for m in request.messages]))


async def drops_tool_calls(request, proceed):
    return (await proceed(request)).text


async def twice(request, proceed):
    await proceed(request)
    return await proceed(request)


async def swallows(request, proceed):
    try:
        return await proceed(request)
    except LookupError:
        return "nothing"


async def rewraps(request, proceed):
    try:
        return await proceed(request)
    except ConnectionError as error:
        raise RuntimeError("it failed") from error


class Shared:
    async def model_call(self, request, proceed):
        self.request = request
        await asyncio.sleep(0.02)
        return await proceed(self.request)


async def hangs(request, proceed):
    await asyncio.Event().wait()


@pytest.mark.parametrize("method", ["model_call", "tool_call"])
def test_sound_middleware_passes(method):
    assert check_middleware(on(method, passing)) is None


@pytest.mark.parametrize(
    ("middleware", "clause"),
    [
        (object(), "a method that Goalward calls"),
        (on("model_call", forgets_to_return), "the reply reach the action"),
        (on("model_call", needs_text), "reach the model"),
        (on("model_call", drops_tool_calls), "reach its tool"),
        (on("tool_call", forgets_to_return), "the result come back"),
        (on("tool_call", twice), "its tool once"),
        (on("tool_call", swallows), "own error"),
        (on("model_call", rewraps), "own error"),
        (Shared(), "concurrent calls"),
        (on("model_call", hangs), "Every call ends"),
    ],
)
def test_a_fault_breaks_its_own_clause_and_no_other(middleware, clause):
    with pytest.raises(AssertionError, match="breaks its contract") as raised:
        check_middleware(middleware, timeout=1 if "ends" in clause else 30)

    [broken] = re.findall("^- .*", str(raised.value), re.MULTILINE)
    assert clause in broken


def test_a_wrong_name_is_not_a_breach():
    with pytest.raises(NotFound, match="no middleware named acme"):
        check_middleware("acme")
