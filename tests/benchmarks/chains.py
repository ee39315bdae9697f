"""The same chain of async steps that do nothing, in each framework.

Each function gives an async context manager of a function that runs the chain once, and returns
the number of steps that it counted. Imports are local, so that each can be timed alone.
"""

from contextlib import asynccontextmanager
from itertools import pairwise
from typing import TypedDict


def chain_functions(length, prefix="T"):
    """The first type and the steps. Each makes a new model from the last, as a user's would."""
    from pydantic import create_model

    import goalward

    def link(name, needs, makes):
        async def step(given):
            return makes(n=given.n + 1)

        step.__name__, step.__annotations__ = name, {"given": needs, "return": makes}
        return step

    kinds = [create_model(f"{prefix}{n}", n=int) for n in range(length + 1)]
    *links, last = (link(f"to_{b.__name__}", a, b) for a, b in pairwise(kinds))
    return kinds[0], [*map(goalward.action, links), goalward.goal(last)]


@asynccontextmanager
async def goalward(length, more_steps=(), **options):
    from goalward import Agent, Platform

    first, steps = chain_functions(length)
    agent = Agent("chain", [*more_steps, *steps])
    async with Platform(**options) as platform:

        async def once():
            return (await platform.run(agent, first(n=0))).result.n

        yield once


@asynccontextmanager
async def langgraph(length):
    graph = langgraph_chain(length).compile()

    async def once():
        return (await graph.ainvoke({"n": 0}, {"recursion_limit": length + 1}))["n"]

    yield once


def langgraph_chain(length):
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        n: int

    async def step(state):
        return {"n": state["n"] + 1}

    builder, names = StateGraph(State), [f"s{n}" for n in range(length)]
    for name in names:
        builder.add_node(name, step)
    for source, destination in pairwise([START, *names, END]):
        builder.add_edge(source, destination)
    return builder


@asynccontextmanager
async def pydantic_graph(length):
    from pydantic_graph import GraphBuilder

    async def step(ctx):
        return ctx.inputs + 1

    builder = GraphBuilder(name="chain", input_type=int, output_type=int)
    nodes = [builder.step(step, node_id=f"s{n}") for n in range(length)]
    for source, destination in pairwise([builder.start_node, *nodes, builder.end_node]):
        builder.add_edge(source, destination)
    graph = builder.build()

    async def once():
        return await graph.run(inputs=0)

    yield once
