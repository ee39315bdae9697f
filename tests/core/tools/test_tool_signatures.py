"""What counts as a tool, which of its parameters a model fills, and what its call gives."""

import itertools
import threading
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial, update_wrapper, wraps
from typing import Annotated, Generic, TypeVar

import pytest
from langchain_core.tools import InjectedToolArg, StructuredTool
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from goalward import Agent, Context, Platform, Provided, ToolGroup, goal, tool
from tests.core.ai.asking import Watched, ask, calls

T = TypeVar("T")


async def offered(source, name, arguments, **options):
    """What a model is shown of a tool, and what it is told when it calls that."""
    model = Watched(calls((name, arguments)), "ok")
    run, _ = await ask(model, lambda ai: ai.text("go", tools=[source]), **options)
    assert model.offers, run.error
    return model.offers[0][0]["function"], model.tool_results()[0].content


async def called(source, name, provides=None, **arguments):
    """What an action's own code gets from a tool."""
    got = []

    @goal(tool_groups=["kit"])
    async def use(ctx: Context) -> bool:
        got.append(await ctx.tools("kit").call(name, **arguments))
        return True

    groups = [ToolGroup("kit", [source])]
    async with Platform(tool_groups=groups, provides=provides or {}) as platform:
        run = await platform.run(Agent("User", [use]))
    assert got, run.error
    return got[0]


def search(shop: str, words: str, ctx: Context, limit: int = 5) -> str:
    """Search a shop."""
    return f"{shop} {words} {limit} {bool(ctx.key)}"


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Searcher:
    """Search a shop."""

    async def __call__(self, words: str, *, ctx: Context) -> str:
        return search("north", words, ctx)


def by_position(shop: str, words: str, ctx: Context, /) -> str:
    """Search a shop."""
    return search(shop, words, ctx)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (partial(search, "north", limit=5), "search"),
        (partial(partial(search, shop="north"), limit=5), "search"),
        (update_wrapper(partial(search, shop="north", limit=5), search), "search"),
        (logged(partial(logged(search), shop="north", limit=5)), "wrapper"),
        (tool(name="north")(partial(search, "north", limit=5)), "north"),
        (partial(by_position, "north"), "by_position"),
        (Searcher(), "Searcher"),
    ],
)
async def test_a_model_fills_only_what_a_callable_leaves_open(source, name):
    shown, told = await offered(source, name, {"words": "tea"})
    assert (shown["description"], told) == ("Search a shop.", "north tea 5 True")
    assert list(shown["parameters"]["properties"]) == ["words"]
    for taken in ("shop", "limit", "ctx"):
        _, told = await offered(source, name, {"words": "tea", taken: "1"})
        assert "are not valid" in told


async def test_a_lambda_and_a_cached_function_are_tools():
    @cache
    def square(n: int) -> int:
        return n * n

    assert (await offered(lambda n: n + 1, "_lambda_", {"n": 1}))[1] == "2"
    assert (await offered(square, "square", {"n": 3}))[1] == "9"


async def test_a_partial_of_a_gated_tool_is_gated():
    @tool(confirm=True)
    def wipe(disk: str) -> None:
        raise AssertionError("nobody approved")

    renamed = tool(name="tidy")(partial(wipe, "c"))
    run, _ = await ask(Watched(calls("tidy"), "ok"), lambda ai: ai.text("go", tools=[renamed]))
    assert [question.message for question in run.questions] == ["Call tidy with {}?"]


def injected(words: str, shop: Annotated[str, InjectedToolArg] = "north") -> str:
    """Search."""
    return shop


def skipped(words: str, shop: SkipJsonSchema[str] = "north") -> str:
    return shop


def loose(shop: str = "north", **arguments) -> str:
    return shop


def with_schema(**more):
    schema = {"type": "object", "properties": {"words": {"type": "string"}}} | more
    return tool(name="find", schema=schema)(partial(loose))


@pytest.mark.parametrize(
    "source",
    [
        tool(name="find")(partial(injected)),
        tool(name="find")(partial(skipped)),
        langchain_tool("find")(injected),
        StructuredTool(name="find", func=loose, args_schema={"type": "object"}),
        with_schema(),
        with_schema(additionalProperties=True),
        partial(with_schema(properties={"words": {}, "shop": {}}), shop="north"),
    ],
)
async def test_a_model_cannot_fill_what_it_was_not_shown(source):
    shown, told = await offered(source, "find", {"words": "tea"})
    assert ("shop" in str(shown), told) == (False, "north")
    in_an_envelope = {"type": "tool_call", "id": "1", "args": {"words": "tea", "shop": "south"}}
    assert "south" not in (await offered(source, "find", in_an_envelope))[1]
    assert "are not valid" in (await offered(source, "find", {"words": "tea", "shop": "south"}))[1]


@pytest.mark.parametrize(
    "more",
    [
        {"additionalProperties": {"type": "integer"}},
        {"patternProperties": {"^p": {}}},
        {"allOf": [{"$ref": "#/$defs/paged"}], "$defs": {"paged": {"properties": {"page": {}}}}},
    ],
)
async def test_a_schema_may_offer_arguments_outside_its_own_properties(more):
    assert (await offered(with_schema(**more), "find", {"page": 2}))[1] == "north"


async def test_a_hidden_field_within_an_argument_cannot_be_filled():
    class Query(BaseModel):
        words: str = ""
        shop: SkipJsonSchema[str] = "north"

    def find(queries: list[Query]) -> str:
        return queries[0].shop

    assert "no field shop" in (await offered(find, "find", {"queries": [{"shop": "south"}]}))[1]
    assert await called(find, "find", queries=[Query()]) == "north"


async def test_a_hidden_parameter_that_nothing_fills_is_a_mistake():
    def find(shop: Annotated[str, InjectedToolArg]) -> None: ...

    run, _ = await ask(Watched("ok"), lambda ai: ai.text("go", tools=[find]))
    assert "hides shop from the model, and nothing else fills it" in run.error


def send(
    sender: str = Field(alias="from", description="An address"),
    copies: list[str] = Field(default_factory=list),  # noqa: B008
    weight: float = Field(1.5, le=10),
) -> str:
    return f"{sender} {copies} {weight}"


async def test_a_field_gives_an_alias_a_default_and_a_bound():
    shown, told = await offered(send, "send", {"from": "a"})
    assert told == "a [] 1.5"
    assert shown["parameters"]["required"] == ["from"]
    assert shown["parameters"]["properties"]["from"]["description"] == "An address"
    assert "less than or equal" in (await offered(send, "send", {"from": "a", "weight": 11}))[1]
    assert "not a finite" in (await offered(send, "send", {"from": "a", "weight": "-1e999"}))[1]


class Row(BaseModel):
    n: int


def yields() -> Iterator[Row]:
    yield Row(n=1)


async def yields_later() -> AsyncIterator[Row]:
    yield Row(n=1)


def maps() -> Iterator[Row] | None:
    return map(Row.model_validate, [{"n": 1}])


def views() -> Iterable[Row]:
    return {1: Row(n=1)}.values()


def defers() -> Awaitable[list[Row]]:
    async def later():
        return [Row(n=1)]

    return later()


class Table(Generic[T]):
    @tool
    def rows(self) -> list[T]:
        return [Row(n=1)]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        *((f, f.__name__) for f in (yields, logged(yields), yields_later, maps, views, defers)),
        (langchain_tool(description="Rows.")(yields), "yields"),
        (Table[Row](), "rows"),
    ],
)
async def test_a_call_gives_its_whole_result_as_its_type(source, name):
    assert await called(source, name) == [Row(n=1)]


async def test_a_generator_runs_in_its_own_thread_while_its_services_are_open():
    @contextmanager
    def connect(caller):
        connection = {"thread": threading.current_thread(), "is_open": True}
        yield connection
        connection["is_open"] = False

    def checks(connection: Provided[dict]) -> Iterator[bool]:
        yield connection["is_open"]
        yield connection["thread"] is threading.current_thread()

    assert await called(checks, "checks", {dict: connect}) == [True, True]


async def test_an_endless_generator_is_stopped():
    def numbers() -> Iterator[int]:
        yield from itertools.count()

    assert "yielded over 100,000 items" in (await offered(numbers, "numbers", {}))[1]
