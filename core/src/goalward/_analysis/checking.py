"""Finds what is wrong or odd about an agent and its subagents, before anything runs."""

from collections.abc import Iterator
from typing import Any

from goalward._analysis.cleanups import cleanups_around_pauses
from goalward._analysis.graphs import step_node
from goalward._analysis.inspection import Finding, Inspection
from goalward._declarations.agents import declaration_of
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError
from goalward._declarations.family import descendants
from goalward._declarations.inputs import run_inputs
from goalward._declarations.targets import find_target
from goalward._execution.host import Host
from goalward._execution.openings import faults_of_setup
from goalward._execution.provision import unprovided_in
from goalward._kernel.weighing.weights import misfits


def check_agent(
    host: Host, agent: object, inputs: tuple[object, ...], goal: Any, planner: object
) -> list[Finding]:
    """The findings on an agent and on those that it may start, the gravest first."""
    findings = list(check_one(host, agent, inputs, goal, planner))
    lacking = unprovided_in(agent, host.providers, host.tool_group)
    findings += (Finding("error", sentence) for sentence in lacking)
    for child in descendants(agent):
        found = check_one(host, child, is_child=True)
        findings += (finding for finding in found if finding.level != "info")
    order = ("error", "warning", "info")
    return sorted(dict.fromkeys(findings), key=lambda finding: order.index(finding.level))


def check_one(
    host: Host,
    agent: object,
    inputs: tuple[object, ...] = (),
    goal: Any = None,
    planner: object = None,
    *,
    is_child: bool = False,
) -> Iterator[Finding]:
    """The findings on one agent alone."""
    declared = declaration_of(agent)
    try:
        blueprint = blueprint_of(agent)
        if own := getattr(declared, "findings", None):
            yield from own(*inputs)
            return
    except DefinitionError as error:
        yield Finding("error", str(error))
        return
    target, needs_goals = find_target(blueprint, goal), True
    try:
        found, name = host.planner(planner or declared.planner)
        needs_goals, blueprint = found.needs_goals, blueprint_of(agent, found)
        yield from _check_model(host, declared.name, getattr(found, "model", None))
        yield from (Finding("error", f) for f in faults_of_setup(found, blueprint, target))
        # `RunSubagent` asks a child for a type, which any of its actions may return.
        if needs_goals and not target.steps and not is_child:
            yield Finding(
                "error", f"{declared.name} has no @goal, and the planner {name} needs one."
            )
    except GoalwardError as error:
        yield Finding("error", f"{declared.name} lacks its planner. {error}")
    given = [key for record in run_inputs(blueprint, inputs) for key in record["keys"]]
    inspection = Inspection(host, blueprint)
    for name in target.steps:
        yield from inspection.of_goal(blueprint.steps[name], given if inputs else None)
    yield from inspection.of_subagents(target, given if inputs else None)
    yield from inspection.of_steps(target, needs_goals=needs_goals)
    yield from (Finding("warning", misfit) for misfit in misfits(blueprint, host.costs))
    for step, slip in cleanups_around_pauses(blueprint):
        yield Finding("warning", slip, (step_node(step.name),))


def _check_model(host: Host, agent: str, model: object) -> Iterator[Finding]:
    """A planner that consults a model names it in `model`. It may be meant to go without one."""
    if not isinstance(model, str) or (model == "default" and model not in host.models.roles):
        return
    if reason := host.models.why_missing(model):
        yield Finding("warning", f"The planner of {agent} lacks its model: {reason}")
