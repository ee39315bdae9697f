"""What an action and a model get of a result that has both structured content and blocks."""

import pytest
from mcp_types import CallToolResult

from goalward import ToolResult
from goalward.testing import ScriptedModel
from goalward_mcp._client.content import content_of
from tests.plugins.mcp.client.helpers import platform_with, prompting, raw
from tests.plugins.mcp.client.test_stdio import requests, tool_calls

IMAGE = {"type": "image", "data": "AA==", "mimeType": "image/png"}


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("value", "blocks", "more"),
    [
        ({"count": 1}, [text('{\n  "count": 1\n}')], []),
        ({"result": "sunny"}, [text("sunny")], []),
        ({"result": [1, 2]}, [text("1"), text("2")], []),
        ({"count": 1}, [text('{"count": 1}'), text("So far."), IMAGE], [text("So far."), IMAGE]),
    ],
)
def test_only_blocks_that_say_more_go_with_structured_content(value, blocks, more):
    result = CallToolResult.model_validate({"content": blocks, "structuredContent": value})

    assert content_of(result, lambda data: data) == (ToolResult(value, more) if more else value)


async def test_a_model_gets_the_text_beside_structured_content_and_an_image_as_one():
    models = {"default": ScriptedModel(tool_calls("increment", "picture"), "done")}
    async with platform_with({"s": raw()}, models=models) as platform:
        run = await platform.run(prompting("s"))

    counted, pictured, images = (message["content"] for message in requests(run)[1]["messages"])
    assert counted == '{"count":1}\nsee the structured content'
    assert pictured == "[Image 1 follows.]"
    assert images[1] == {"type": "image", "base64": "AA==", "mime_type": "image/png"}
