"""Generated agents of the shapes that people write. Each function gives an agent and its input."""

import asyncio
from itertools import pairwise
from random import Random

from goalward import Agent
from tests.core.kit import aim, check, models, step


def chain(length, kind="plain", planner="goap", value=0):
    """Steps in a row, each of which is plain, or has a `"condition"`, or returns a `"union"`."""
    links = models(" ".join(f"Link{at}" for at in range(length + 1)))
    parts = []
    for at, (given, made) in enumerate(pairwise(links)):
        returns = made | models(f"Broken{at}")[0] if kind == "union" else made
        pre = [f"is_whole{at}"] * (kind == "condition")
        parts += [check(name, [given], lambda _: True) for name in pre]
        parts.append(
            step(
                f"forge{at}", [given], returns, lambda _, m=made: m(), cost=1, value=value, pre=pre
            )
        )
    return Agent("Chain", [*parts, aim("end", links[-1:], int)], planner=planner), links[0]()


def editor(checks, faults=3, seed=0, reviews=9):
    """A text with a review, a condition and a fix for each check. Its `n` has a bit a fault."""
    [Text], parts, draw = models("Text"), [], Random(seed)
    for at, Review in enumerate(models(" ".join(f"Review{at}" for at in range(checks)))):

        async def review(text, at=at, kind=Review):
            for _ in range(draw.randrange(40) if seed else 0):  # So that they end out of turn.
                await asyncio.sleep(0)
            return kind(n=text.n >> at & 1)

        def fix(text, _, at=at):
            return Text(n=text.n & ~(1 << at))

        parts += [
            step(f"review{at}", [Text], Review, review, cost=1, max_runs=reviews),
            check(f"passes{at}", [Review], lambda review: not review.n),
            step(f"fix{at}", [Text, Review], Text, fix, cost=2, max_runs=2, pre=f"not passes{at}"),
        ]
    every = [f"passes{at}" for at in range(checks)]
    publish = aim("publish", [Text], int, lambda text: text.n, pre=every)
    wrong = {at * (checks - 1) // max(faults - 1, 1) for at in range(faults)}
    return Agent("Editor", [*parts, publish]), Text(n=sum(1 << at for at in wrong))
