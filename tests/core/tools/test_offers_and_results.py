"""How a tool's schema and its result are put to a model."""

import pytest

from goalward import Agent, Context, ToolGroup, ToolResult, goal, tool
from tests.core.ai.asking import Watched, ask, calls, run_with

IMAGE = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}


async def test_alternatives_at_the_root_are_merged_and_told_in_words():
    def kind(name, field):
        properties = {"kind": {"const": name}, field: {"type": "string"}}
        return {"properties": properties, "required": ["kind", field]}

    @tool(schema={"type": "object", "oneOf": [kind("city", "name"), kind("zip", "code")]})
    def weather(**given) -> str:
        """The weather."""

    model = Watched("Fine.")
    await ask(model, lambda ai: ai.text("Go.", tools=[weather]))

    offered = model.offers[0][0]["function"]
    assert offered["parameters"] == {
        "type": "object",
        "properties": {
            "kind": {"anyOf": [{"const": "city"}, {"const": "zip"}]},
            "name": {"type": "string"},
            "code": {"type": "string"},
        },
        "required": ["kind"],
    }
    assert '"required":["kind","code"]' in offered["description"]


async def shown(result, **options):
    @tool(**options)
    def look():
        return result

    model = Watched(calls("look"), "Seen.")
    await ask(model, lambda ai: ai.text("Go.", tools=[look]))
    last = model.requests[-1][-1]
    images = [b for b in last.content if b["type"] == "image"] if last.type == "human" else []
    return model.tool_results()[0].content, images


@pytest.mark.parametrize(
    "block",
    [
        IMAGE,
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"uri": "file:///a.png", "mimeType": "image/png", "blob": "AAAA"},
    ],
)
async def test_an_image_is_found_in_any_form(block):
    text, images = await shown([{"type": "text", "text": "A lamp."}, block])
    assert (text, images) == ("A lamp.\n[Image 1 follows.]", [IMAGE])


async def test_the_limit_on_characters_leaves_images_whole():
    large = IMAGE | {"base64": "A" * 400}
    text, images = await shown({"notes": "x" * 200, "photo": large}, max_chars=50)
    assert ("Cut: these are the first 50" in text, images) == (True, [large])


@pytest.mark.parametrize(
    "block",
    [IMAGE | {"type": "audio", "mime_type": "audio/wav"}, IMAGE | {"base64": "A" * 6 * 2**20}],
    ids=["sound", "too large"],
)
async def test_what_a_model_cant_be_sent_is_named(block):
    text, images = await shown(block)
    assert (text.startswith("[Left out: "), len(text) < 100, images) == (True, True, [])


async def test_other_data_is_json():
    assert await shown([{"type": "image", "id": 3}]) == ('[{"type":"image","id":3}]', [])


async def test_an_action_gets_only_the_value_of_a_tool_result():
    def look() -> ToolResult:
        return ToolResult({"width": 3}, [IMAGE])

    @goal(tool_groups=["eyes"])
    async def measure(ctx: Context) -> int:
        return (await ctx.tools("eyes").call("look"))["width"]

    run = await run_with({}, Agent("Measurer", [measure]), tool_groups=[ToolGroup("eyes", [look])])
    assert run.result == 3
