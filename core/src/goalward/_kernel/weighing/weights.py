"""The cost that a plan counts for each step, once some steps' costs have been measured."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from goalward._declarations.blueprint import Action, Blueprint, Call, Target
from goalward._journal.payloads import Costs, StepCosts
from goalward._kernel.weighing.odds import Odds, weights_by_odds
from goalward._kernel.weighing.places import with_places_kept

NO_RESULT = ("None", "failed", "unavailable", "stuck", "declined")
"""The outcomes other than a branch of the step's return type."""

# A search tells costs apart to a billionth.
_TIE_BREAK, _GAP = 2e-7, 1e-8


def weights_of(
    blueprint: Blueprint, target: Target, costs: Costs, declared: Mapping[str, float]
) -> dict[str, float]:
    """A weight, in the unit of `costs`, for each step on a route. `declared` has their costs."""
    steps = blueprint.routes(target.steps)
    measured = {
        step.name: odds_of(step, costs["steps"][step.name])
        for step in steps
        if step.name in costs["steps"]
        and not (why_not_tuned(step) or unknown_outcomes(step, costs["steps"][step.name]))
    }
    worth = sum(declared[name] for name in measured)
    exchange = sum(odds.cost for odds in measured.values()) / worth if worth else 0
    odds = {s.name: Odds(exchange * declared[s.name], even_chances(s)) for s in steps} | measured
    # Where the measure can't tell steps apart, as when both are free, what was declared does.
    dearest = max(declared.values(), default=0) or 1
    weights = {
        name: weight + _TIE_BREAK * declared[name] / dearest
        for name, weight in weights_by_odds(blueprint, target, odds).items()
    }
    return with_places_kept(blueprint, target, declared, weights, measured, _GAP)


def why_not_tuned(step: Action) -> str | None:
    """Why a step keeps its declared place, however often it has run."""
    if step.options.confirm:
        return "it asks for approval"
    return "its cost is a function" if isinstance(step.cost, Call) else None


def odds_of(step: Action, measured: StepCosts) -> Odds:
    """A branch that was never seen counts as half a run, so that it is dear but not ruled out."""
    rates, least = measured["rates"], 0.5 / (measured["runs"] + 1)
    chances = (max(rates.get(branch.label, 0), least) for branch in step.branches)
    return Odds(measured["cost"], tuple(chances))


def even_chances(step: Action) -> tuple[float, ...]:
    """The chances for a step of which nothing is known."""
    return tuple(1 / len(step.branches) for _ in step.branches)


def unknown_outcomes(step: Action, measured: StepCosts) -> list[str]:
    """The measured outcomes that the step can no longer have."""
    known = {*NO_RESULT, *(branch.label for branch in step.branches)}
    return [outcome for outcome in measured["rates"] if outcome not in known]


def misfits(blueprint: Blueprint, by_agent: Mapping[str, Costs]) -> Iterator[str]:
    """A sentence for each measured step that the agent no longer has in that form."""
    cure = "Run `goalward tune` again."
    if (costs := by_agent.get(blueprint.name)) is None:
        # A file may serve other programs too, so only a name that is nearly this one is odd.
        for near in get_close_matches(blueprint.name, by_agent, n=1, cutoff=0.8):
            yield f"The costs file has {near}, but nothing for {blueprint.name}. {cure}"
        return
    for name, measured in costs["steps"].items():
        if name not in blueprint.steps:
            yield f"The costs file has {blueprint.name}.{name}, which is no step. {cure}"
        elif unknown := unknown_outcomes(blueprint.steps[name], measured):
            yield (
                f"The costs file has a rate for {unknown[0]}, which {blueprint.name}.{name} "
                f"doesn't return, so that step keeps its declared place. {cure}"
            )
