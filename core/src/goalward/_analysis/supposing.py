"""Plans from which inputs are known and which steps fail, and calls none of the user's code."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from goalward._analysis.graphs import value_keys
from goalward._analysis.rehearsal import rehearsal
from goalward._declarations.blueprint import Action, Blueprint, Call, Target
from goalward._declarations.errors import NoPlan, SearchLimit
from goalward._declarations.options import Claim
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.values import Record
from goalward._declarations.vocabulary import PlannerType
from goalward._execution.host import BoundAgent, Host
from goalward._execution.planner.situation import RunSituation
from goalward._journal.payloads import Cause, ConditionEvaluated, RunStarted
from goalward._kernel.explaining.dead_ends import dead_end
from goalward._kernel.preconditions import Unevaluated
from goalward._kernel.state import Setup
from goalward.planning import Plan

_SUPPOSED = "it is taken to fail"


class Supposed(NamedTuple):
    """A plan or why there is none, and the verdicts that were `assumed` on the way."""

    plan: Plan | None
    assumed: dict[str, bool]
    explanation: str = ""
    causes: Iterable[Cause] = ()


async def suppose(
    host: Host,
    blueprint: Blueprint,
    target: Target,
    known: Iterable[str],
    failing: Iterable[str],
    verdicts: Mapping[str, bool],
) -> Supposed:
    """The cheapest plan from values of some keys. `verdicts` stand in for conditions on them."""
    steps = {name: without_code(step) for name, step in blueprint.steps.items()}
    blueprint, keys = replace(blueprint, steps=steps, _routes={}), value_keys(blueprint)
    reasons = {n: host.why_unavailable(blueprint, steps[n]) or _SUPPOSED for n in failing}
    setup = Setup(blueprint, reasons, 1)
    planner: Any
    planner, name = host.planner(PlannerType.GOAP)
    agent = BoundAgent(setup, None, planner, name, {}, host.secrets)
    opening: RunStarted = {
        "agent": blueprint.name,
        "planner": name,
        "goals": list(target.steps),
        "goal_keys": list(target.keys),
        "inputs": [_stand_in(key, keys[key]) for key in known],
    }
    if costs := host.costs_of(blueprint):
        opening["costs"] = costs
    scope, assumed = rehearsal(host, agent, opening), dict[str, bool]()
    while True:
        try:
            return Supposed(await planner.plan(RunSituation(scope, scope.run, agent)), assumed)
        except Unevaluated as needed:
            test = needed.condition
            assumed[test] = holds = verdicts.get(test, _likely(blueprint, test))
            data = ConditionEvaluated(scope=scope.id, condition=test, inputs=needed.inputs)
            scope.note(("condition_evaluated", data | {"holds": holds}))
        except NoPlan:
            why = dead_end(scope.run, setup)
            return Supposed(None, assumed, why.text(), why.causes)
        except SearchLimit as error:
            return Supposed(None, assumed, str(error))


def without_code(step: Action) -> Action:
    """A cost or value that is a function counts as 0, as it does while its inputs are missing."""
    cost, value = (0 if isinstance(n, Call) else n for n in (step.cost, step.value))
    return replace(step, cost=cost, value=value)


def _stand_in(key: str, keys: tuple[str, ...]) -> Record:
    if is_name_key(key):
        return {"type": "dict", "data": "…", "keys": list(keys), "name": label(key)}
    return {"type": key, "data": {}, "keys": list(keys)}


def _likely(blueprint: Blueprint, condition: str) -> bool:
    """A condition is as the steps want it, unless there is a step to make it so."""
    steps, true = blueprint.steps.values(), Claim(condition, True)
    wanted = true if any(true in step.options.pre for step in steps) else Claim(condition, False)
    return wanted.holds != any(wanted in step.options.post for step in steps)
