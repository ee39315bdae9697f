"""A step as a planner sees it, with its cost and value worked out."""

from math import isfinite

from goalward._declarations.blueprint import Action, Call
from goalward._declarations.errors import DefinitionError
from goalward._execution.arguments import arguments_for
from goalward._execution.host import BoundAgent
from goalward._kernel.preconditions import (
    bind,
    has_news,
    last_start,
    runs_left,
)
from goalward._kernel.state import RunState
from goalward.planning import Step


def view_of(run: RunState, agent: BoundAgent, step: Action) -> Step:
    """A step as it stands in one state of a run."""
    value, is_goal = _amount(run, agent, step.value, step, "value"), step.name in run.target.steps
    cost, left = cost_of(run, agent, step), runs_left(run, step)
    brief = (True, _spent_brief(run, step)) if step.brief else (False, None)
    return Step(step.name, step.description, cost, value, is_goal, left, *brief)


def cost_of(run: RunState, agent: BoundAgent, step: Action) -> float:
    """What a step would cost now. It may call the user's function."""
    if (cost := _amount(run, agent, step.cost, step, "cost")) < 0:
        raise DefinitionError(f"The cost of {step.name} came to {cost}. It can't be negative.")
    return cost


def _amount(
    run: RunState, agent: BoundAgent, amount: float | Call, step: Action, what: str
) -> float:
    if not isinstance(amount, Call):
        return amount
    if (inputs := bind(amount.needs, run.board)) is None:
        return 0
    arguments = arguments_for(amount, inputs, run.board, agent.blueprint.types)
    number = amount.function(*[agent.instance] * amount.takes_self, **arguments)
    if not hasattr(number, "__float__") or not isfinite(number):
        raise DefinitionError(f"The {what} of {step.name} came to {number!r}. Return a number.")
    return float(number)


def _spent_brief(run: RunState, step: Action) -> str | None:
    last = last_start(run, step)
    if last is None or step.brief is None:
        return None
    for id in last.inputs.get(step.brief.parameter, ()):
        brief = run.board.values[id]
        inputs = bind(step.call.needs, run.board, [brief])
        if inputs and not has_news(run, step, inputs):
            return str(brief.record["data"]["content"])
    return None
