"""Asks a planner for its plan, without starting a run."""

from dataclasses import replace

from goalward._declarations.errors import GoalwardError, NoPlan
from goalward._execution.host import BoundAgent, Host
from goalward._execution.planner.job import consult
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.payloads import RunStarted
from goalward._kernel.attempts import PLANNER
from goalward._kernel.explaining.dead_ends import dead_end
from goalward._kernel.explaining.explanation import DeadEnd
from goalward._kernel.fold import Journal
from goalward.planning import Plan


def rehearsal(host: Host, agent: BoundAgent, opening: RunStarted) -> Scope:
    """The planner's place in a run that is stored nowhere, and in which no step ever starts."""
    tree = OpenTree(host, TreeAgents(host), Journal())
    tree.agents["plan"] = agent
    tree.record("plan", ("run_started", opening | {"budget": None, "caller": None}))
    return Scope(tree, "plan", PLANNER)


async def rehearse(host: Host, agent: BoundAgent, opening: RunStarted) -> Plan:
    """The plan for a run that opens so. `DeadEnd` says why there is none."""
    plan_ahead = getattr(agent.planner, "plan", None)
    if plan_ahead is None:
        raise GoalwardError(
            f"The planner {agent.planner_name} chooses its steps as it goes, so it has no plan to "
            "show. For the cheapest route, ask for the planner goap."
        )
    costs = host.costs_of(agent.blueprint)
    scope = rehearsal(host, agent, (opening | {"costs": costs}) if costs else opening)
    try:
        plan: Plan = await consult(scope, plan_ahead)
    except NoPlan:
        raise DeadEnd(dead_end(scope.run, agent.setup)) from None
    # A planner may keep its plans for later runs, so the caller gets a copy.
    return replace(plan)
