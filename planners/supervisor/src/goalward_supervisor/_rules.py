"""Which steps may be started, alone and together."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from goalward import NoPlan, SearchLimit
from goalward.planning import Problem, Situation, Step
from goalward_goap import solve
from goalward_supervisor._choice import Assignment, most_starts

# Up to this size, a search takes less time than handing it to a thread.
_TINY = 12
_LONGEST_NAME_SHOWN = 80


async def legal_steps(situation: Situation) -> list[Step]:
    """The runnable steps after which a goal is still in reach."""
    return [step for step in situation.runnable if await _keep_a_goal(situation, [step])]


async def fault_in(
    chosen: Sequence[Assignment], legal: Sequence[Step], situation: Situation
) -> str | None:
    """Why some assignments can't be started together, if they can't."""
    offered = {step.name: step for step in legal}
    if not chosen:
        return "it starts no step, and the work isn't done until a goal has run"
    for name, count in Counter(each.name for each in chosen).items():
        if name not in offered:
            return f"{name[:_LONGEST_NAME_SHOWN]!r} is not one of the steps on offer"
        step, briefs = offered[name], {each.brief for each in chosen if each.name == name}
        if count > most_starts(step):
            return f"it names {name} {count} times, and the most is {most_starts(step)}"
        if step.spent_brief in briefs or len(briefs) < count:
            return f"{name} needs a different brief each time"
    # A step that waits may never start, so those that don't must be safe without it.
    for group in (chosen, at_once(chosen, situation)):
        if len(group) > 1 and not await _keep_a_goal(situation, [offered[a.name] for a in group]):
            names = ", ".join(each.name for each in group)
            return f"together, {names} would put every goal out of reach"
    return None


def at_once(chosen: Sequence[Assignment], situation: Situation) -> list[Assignment]:
    """The assignments that can run side by side, on the values that the model was shown."""
    together: list[Assignment] = []
    for each in chosen:
        if not situation.would_wait(each.name, [other.name for other in together]):
            together.append(each)
    return together


async def _keep_a_goal(situation: Situation, steps: Sequence[Step]) -> bool:
    problem = _in_this_order(situation.problem(after=dict.fromkeys(steps)), steps)
    if len(problem.operators) <= _TINY:
        return _has_a_plan(problem)
    return await asyncio.to_thread(_has_a_plan, problem)


def _in_this_order(problem: Problem, steps: Sequence[Step]) -> Problem:
    """The problem once some steps have run, with their effects in the order that they start.

    Costs are dropped, as any plan will do.
    """
    starts = Counter(steps)
    turn = {step.name: position for position, step in enumerate(starts)}
    used_up = {step.name for step, count in starts.items() if count >= step.runs_left}
    operators = []
    for operator in problem.operators:
        needs, adds = operator.needs, operator.adds
        # Nothing else can happen until those steps have run, so only their own ends apply at once.
        if operator.name in turn and needs <= problem.start:
            position = turn[operator.name]
            needs, adds = needs | {_turn(position)}, adds | {_turn(position + 1)}
        elif operator.name in used_up:
            continue
        operators.append(replace(operator, needs=needs, adds=adds, cost=0))
    return Problem(operators, problem.start | {_turn(0)}, problem.goal)


def _turn(position: int) -> str:
    return f"the supervisor's step {position} is due"


@lru_cache(maxsize=256)
def _has_a_plan(problem: Problem) -> bool:
    try:
        solve(problem)
    except (NoPlan, SearchLimit):  # Only what is proved safe is offered.
        return False
    return True
