"""One-step agents that put a single question to a model."""

from pydantic import BaseModel

from goalward import Agent, Ai, Platform, goal, tool


class Person(BaseModel):
    name: str


class Customer(BaseModel):
    id: int

    @tool
    def balance(self, currency: str) -> str:
        """The customer's balance."""
        return f"{self.id * 6} {currency}"


class Answer(BaseModel):
    value: object


async def ask(role, kind=Person, *, with_tool=False, providers=None):
    """Runs an agent that asks for a `kind`, or for text if that is `str`."""

    async def question(ai):
        value = await (ai.text("Who?") if kind is str else ai.create(kind, "Who?"))
        return Answer(
            value=value.model_dump(mode="json") if isinstance(value, BaseModel) else value
        )

    @goal
    async def without_tools(ai: Ai) -> Answer:
        return await question(ai)

    @goal
    async def with_tools(customer: Customer, ai: Ai) -> Answer:
        return await question(ai)

    agent = Agent("Ask", [with_tools if with_tool else without_tools])
    settings = {"backoff": 0, "providers": providers or {}}
    async with Platform(models={"default": role}, settings=settings) as platform:
        return await platform.run(agent, Customer(id=7))
