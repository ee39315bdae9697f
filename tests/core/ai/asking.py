"""Runs one model call inside an action."""

from langchain_core.messages import AIMessage
from pydantic import BaseModel, Field

from goalward import Agent, Ai, Platform, goal
from goalward.testing import ScriptedModel


class Done(BaseModel):
    pass


class Watched(ScriptedModel):
    """Keeps the messages of each request, and the tools or schema that it came with."""

    requests: list = Field(default_factory=list)
    offers: list = Field(default_factory=list)
    forced: list = Field(default_factory=list)

    def bind_tools(self, tools, **options):
        (self.forced if options.get("tool_choice") else self.offers).append(tools)
        return self

    def _generate(self, messages, *args, **kwargs):
        self.requests.append(messages)
        return super()._generate(messages)

    def tool_names(self):
        return sorted(tool["function"]["name"] for tool in self.offers[0])

    def tool_results(self):
        return [message for message in self.requests[-1] if message.type == "tool"]


def calls(*wanted):
    """A reply that calls tools, each given as a name or as a name and arguments."""
    pairs = [(call, {}) if isinstance(call, str) else call for call in wanted]
    listed = [{"name": n, "args": args, "id": f"c{at}"} for at, (n, args) in enumerate(pairs)]
    return AIMessage("", tool_calls=listed)


async def run_with(model, agent, *inputs, settings=None, **options):
    models = model if isinstance(model, dict) else {"default": model}
    settings = {"backoff": 0, **(settings or {})}
    async with Platform(models=models, settings=settings, **options) as platform:
        return await platform.run(agent, *inputs)


async def ask(model, request, **options):
    """The run, and a list of what `request(ai)` gave."""
    got = []

    @goal
    async def think(ai: Ai) -> Done:
        got.append(await request(ai))
        return Done()

    return await run_with(model, Agent("Asker", [think]), **options), got
