"""What a step, a run and start-up cost beside LangGraph and pydantic-graph."""

import asyncio
import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks import chains
from tests.benchmarks.timing import Comparison, medians, seconds_a_step

PEERS = {"LangGraph": (chains.langgraph, 4), "pydantic-graph": (chains.pydantic_graph, 2)}

OUR_START = """
from pydantic import BaseModel
import goalward

class Name(BaseModel):
    text: str

@goalward.action
def read(said: goalward.UserInput) -> Name:
    return Name(text=said.content)

@goalward.goal
def greet(name: Name) -> str:
    return name.text

assert goalward.run(goalward.Agent("hello", [read, greet]), "Ada").result == "Ada"
"""
THEIR_START = "from langgraph.graph import StateGraph"


def contenders(length):
    peers = {name: chain(length) for name, (chain, _) in PEERS.items()}
    return {"Goalward": chains.goalward(length), **peers}


def against_peers(what, seconds):
    ours = seconds["Goalward"]
    return [Comparison(what, name, ours, seconds[name], goal) for name, (_, goal) in PEERS.items()]


async def steps():
    return against_peers("A step of a 20-step chain", await seconds_a_step(contenders(20)))


async def runs_at_once():
    async def work(once):
        assert await asyncio.gather(*(once() for _ in range(1000))) == [5] * 1000

    return against_peers("1,000 five-step runs at once", await medians(contenders(5), work, 3))


def start_up():
    """Whole processes. The first of each writes its bytecode, and is not counted."""
    times = {OUR_START: [], THEIR_START: []}
    with TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        for _ in range(8):
            for program, taken in times.items():
                began = time.perf_counter()
                subprocess.run([sys.executable, "-c", program], env=environment, check=True)
                taken.append(time.perf_counter() - began)
    ours, theirs = (median(taken[1:]) for taken in times.values())
    return [Comparison("Import, and run an agent", "LangGraph, import only", ours, theirs, 3)]


async def measure():
    return [*await steps(), *await runs_at_once(), *start_up()]
