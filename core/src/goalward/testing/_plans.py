"""Assertions about what an agent will do. None of them runs an action."""

from collections.abc import Sequence
from typing import Any

from goalward._analysis.exclusion import why_both_may_stand
from goalward._analysis.proofs import possible_inputs, route_to_both, route_without
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, NoPlan, NotFound, suggest
from goalward._declarations.type_names import label
from goalward._declarations.values import input_records
from goalward._platform.platform import Platform
from goalward.planning import Plan
from goalward.testing._blocking import to_completion
from goalward.testing._scripted import ScriptedModel


def assert_before(agent: object, first: Any, then: Any, *inputs: object) -> None:
    """Assert that `then` never starts before `first` has finished, under any planner.

    That holds for every branch, condition and failure, in a run that is started with `inputs` or,
    by default, with any of the inputs of the agent's goals.
    """
    __tracebackhide__ = True
    blueprint = blueprint_of(agent)
    first, then = _two_steps(blueprint, first, then)
    if first == then:
        raise DefinitionError(f"{first} can't come before itself. Name two steps.")
    given, start = _starting_keys(blueprint, inputs, [then])
    if route_without(blueprint, None, then, given) is None:
        raise AssertionError(f"Given {start}, {then} can never start, so its order proves nothing.")
    if (route := route_without(blueprint, first, then, given)) is not None:
        lines = [
            f"{then} can start before {first} has finished. Given {start}:",
            *map(str, route),
            then,
        ]
        raise AssertionError("\n  ".join(lines))


def assert_exclusive(agent: object, a: Any, b: Any, *inputs: object) -> None:
    """Assert that no run ends with both of two steps in effect, under any planner.

    That holds if they follow different branches of a union. It also holds if they are alternative
    routes, and each is guarded or has an undo. `inputs` are as for `assert_before`.
    """
    __tracebackhide__ = True
    blueprint = blueprint_of(agent)
    a, b = names = _two_steps(blueprint, a, b)
    if a == b:
        raise DefinitionError(f"{a} can't exclude itself. Name two steps.")
    given, start = _starting_keys(blueprint, inputs, names)
    for name in (name for name in names if route_without(blueprint, None, name, given) is None):
        raise AssertionError(f"Given {start}, {name} can never start, so this proves nothing.")
    steps = [blueprint.steps[name] for name in names]
    if (route := route_to_both(blueprint, steps, given)) is None:
        return
    for first, then in (steps, steps[::-1]):
        if why := why_both_may_stand(blueprint, first, then):
            taken = {move.step.name for move in route}
            lines = [*map(str, route), *(s.name for s in (first, then) if s.name not in taken)]
            heading = f"{a} and {b} can both be left in effect: {why}. Given {start}:"
            raise AssertionError("\n  ".join([heading, *lines]))


def _two_steps(blueprint: Blueprint, *steps: Any) -> list[str]:
    names = [str(getattr(step, "__name__", step)) for step in steps]
    for name in (name for name in names if name not in blueprint.steps):
        raise NotFound(
            f"{blueprint.name} has no step named {name}. {suggest(name, blueprint.steps)}"
        )
    return names


def _starting_keys(
    blueprint: Blueprint, inputs: tuple[object, ...], steps: list[str]
) -> tuple[set[str], str]:
    given = {key for record in input_records(blueprint, inputs) for key in record["keys"]}
    given = given or {key for step in steps for key in possible_inputs(blueprint, step)}
    return given, ", ".join(sorted(map(label, given))) or "no input"


def assert_plan(
    agent: object,
    actions: Sequence[str],
    *inputs: object,
    goal: Any = None,
    cost: float | None = None,
    **options: Any,
) -> Plan:
    """Assert that the plan for some inputs has these steps in this order, and return it.

    `options` are `Platform`'s. Unless they have `models`, every role counts as filled.
    """
    __tracebackhide__ = True
    roles = {"default", *(step.options.model for step in blueprint_of(agent).steps.values())}
    options.setdefault("models", dict.fromkeys(roles, ScriptedModel()))

    async def find() -> Plan:
        async with Platform(**options) as platform:
            return await platform.plan(agent, *inputs, goal=goal)

    try:
        plan = to_completion(find())
    except NoPlan as error:
        raise AssertionError(f"There is no plan.\n{error}") from None
    if plan.actions != list(actions) or (cost is not None and round(cost, 9) != plan.cost):
        expected = " → ".join(actions) + ("" if cost is None else f" (cost {cost:g})")
        raise AssertionError(f"The plan differs.\n  expected: {expected}\n  found:    {plan}")
    return plan
