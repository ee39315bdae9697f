"""From an agent's figures to the costs that it could plan by, and what they would change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from goalward._analysis.measuring.forecast import Forecast
from goalward._analysis.measuring.stats import Opening, StepStats, Tally
from goalward._declarations.blueprint import Action, Blueprint, Call, Target
from goalward._declarations.type_names import label
from goalward._execution.host import BoundAgent, Host
from goalward._journal.payloads import Costs, StepCosts, Unit
from goalward._kernel.weighing.weights import weights_of, why_not_tuned
from goalward._registry.costs_file import costs_text

_MOST_OPENINGS = 5


@dataclass(frozen=True)
class PlanChange:
    """How `runs` stored runs with some `goals` and `inputs` would start, before and after tuning.

    Each cost is the expected one of a whole run, with its fallbacks. Both count the steps in
    `unmeasured` as free.
    """

    goals: list[str]
    inputs: list[str]
    runs: int
    before: list[str]
    after: list[str]
    cost_before: float
    cost_after: float
    unmeasured: list[str]


@dataclass(frozen=True)
class Tuning:
    """Measured costs for an agent, in `unit`, and the plans that they would change.

    `kept` says why each of the other steps keeps its declared place.
    """

    agent: str
    unit: str
    kept: Mapping[str, str]
    changes: list[PlanChange]
    _costs: Costs = field(repr=False)

    def to_toml(self) -> str:
        """The text of a costs file. Those of several agents can be joined."""
        return costs_text({self.agent: self._costs}, {self.agent: self.kept})


async def tuning_of(
    host: Host, agent: BoundAgent, tally: Tally, unit: Unit, least_runs: int, now: Costs | None
) -> Tuning:
    """The tuning, beside the costs that the agent plans by `now`."""
    blueprint, stats = agent.blueprint, tally.stats({}, None)
    seen = {name: found for name, s in stats.items() if (found := _measured(s, unit))}
    why = {n: _why_kept(blueprint.steps[n], s, n in seen, least_runs) for n, s in stats.items()}
    # A step that the last tuning put last is seldom run. Without its figures it would come first.
    for name, earlier in now["steps"].items() if now and now["unit"] == unit else ():
        is_sparse = name in stats and stats[name].runs < min(least_runs, earlier["runs"])
        if is_sparse and not why_not_tuned(blueprint.steps[name]):
            seen[name], why[name] = earlier, None
    if not any(seen[name]["cost"] for name in seen if not why[name]):
        why = {name: reason or f"no measured step costs any {unit}" for name, reason in why.items()}
    costs = Costs(unit=unit, steps={name: seen[name] for name in seen if not why[name]})
    changes = []
    for opening, runs in tally.openings.most_common(_MOST_OPENINGS):
        if opening.goals and blueprint.steps.keys() >= {*opening.goals}:
            forecast = Forecast(host, agent, opening, seen)
            before, cost_before = await forecast.under(_weights(blueprint, opening, now))
            after, cost_after = await forecast.under(_weights(blueprint, opening, costs))
            if sorted(before) != sorted(after) or _rounded(cost_before) != _rounded(cost_after):
                goals, inputs = [*opening.goals], [label(keys[0]) for keys in opening.inputs]
                changes.append(
                    PlanChange(
                        goals,
                        inputs,
                        runs,
                        before,
                        after,
                        cost_before,
                        cost_after,
                        [*forecast.unmeasured],
                    )
                )
    kept = {name: reason for name, reason in why.items() if reason}
    return Tuning(blueprint.name, unit, kept, changes, costs)


def tuned_costs(blueprint: Blueprint, target: Target, costs: Costs | None) -> dict[str, float]:
    """What a plan counts for each step on a route. A cost that is a function counts as 0."""
    if not costs or not costs["steps"]:
        return {}
    steps = blueprint.routes(target.steps)
    declared = {step.name: 0 if isinstance(step.cost, Call) else step.cost for step in steps}
    return weights_of(blueprint, target, costs, declared)


def _weights(blueprint: Blueprint, opening: Opening, costs: Costs | None) -> dict[str, float]:
    return tuned_costs(blueprint, Target(opening.goals, opening.goal_keys), costs)


def _measured(stats: StepStats, unit: Unit) -> StepCosts | None:
    cost = stats.usd if unit == "usd" else stats.mean_seconds
    if cost is None:
        return None
    rates = {outcome: _rounded(count / stats.runs) for outcome, count in stats.outcomes.items()}
    return StepCosts(runs=stats.runs, cost=_rounded(cost), rates=rates)


def _why_kept(step: Action, stats: StepStats, has_cost: bool, least_runs: int) -> str | None:
    if why := why_not_tuned(step):
        return why
    if stats.runs < least_runs:
        return f"only {stats.runs} of the {least_runs} runs that a figure needs"
    return None if has_cost else "one of its models has no price"


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
