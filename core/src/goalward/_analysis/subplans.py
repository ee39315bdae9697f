"""The plans of a plan's declared subagents, made from the types that they will be given."""

from dataclasses import replace

from goalward._analysis.rehearsal import rehearse
from goalward._declarations.blueprint import Action, Blueprint, Branch, Call, Product
from goalward._declarations.errors import NotFound
from goalward._declarations.options import Options
from goalward._declarations.targets import find_target, starting_inputs
from goalward._execution.host import BoundAgent, Host
from goalward._execution.openings import opening
from goalward._kernel.explaining.explanation import DeadEnd
from goalward.planning import Plan

_GIVEN = "(its inputs)"


async def with_subplans(host: Host, agent: BoundAgent, plan: Plan) -> Plan:
    """The plan, with that of each subagent in it, or the reason why there is none to show."""
    steps = (agent.blueprint.steps[name] for name in dict.fromkeys(plan.actions))
    below = {step.name: await _plan_of(host, step) for step in steps if step.subagent}
    return replace(plan, subagents=below)


async def _plan_of(host: Host, step: Action) -> Plan | str:
    try:
        child, goal = host.bind(step.subagent.agent), step.subagent.goal
    except NotFound as error:
        return str(error)
    if not hasattr(child.planner, "plan"):
        return f"{child.planner_name} chooses its steps as it goes"
    setup = child.setup._replace(blueprint=_with_inputs_to_come(child.blueprint, goal))
    try:
        plan = await rehearse(
            host, replace(child, setup=setup, opening_problems={}), opening(child, goal, [])
        )
    except DeadEnd as error:
        return error.explanation.text(advises=False)
    kept = {
        old: new
        for new, old in enumerate(at for at, name in enumerate(plan.actions) if name != _GIVEN)
    }
    own = Plan(
        [plan.actions[old] for old in kept],
        plan.cost,
        plan.optimal,
        after=[[kept[earlier] for earlier in plan.after[old] if earlier in kept] for old in kept],
        irreversible=[kept[old] for old in plan.irreversible],
    )
    return await with_subplans(host, child, own)


def _with_inputs_to_come(blueprint: Blueprint, goal: object) -> Blueprint:
    """The values are not known yet. A step that makes them leaves their conditions open."""
    needs = starting_inputs(blueprint, find_target(blueprint, goal))
    given = Branch(tuple(Product(need.form, need.keys) for need in needs if need.required), True)
    step = Action(_GIVEN, "", Call(tuple), Options(), (given,))
    return replace(blueprint, steps={_GIVEN: step, **blueprint.steps}, _routes={})
