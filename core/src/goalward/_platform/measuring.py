"""Reads stored runs for the figures of some agents."""

from collections.abc import AsyncIterator, Iterable
from typing import Any, get_args

from goalward._analysis.measuring.stats import StepStats, Tally
from goalward._analysis.measuring.tuning import tuned_costs
from goalward._declarations.errors import GoalwardError
from goalward._execution.host import BoundAgent
from goalward._execution.snapshot import Run
from goalward._journal.payloads import Costs, Unit
from goalward.views import TreeView

RUNS_READ = 1000
LEAST_RUNS = 20


async def tallies(runs: AsyncIterator[Run[Any]], agents: Iterable[BoundAgent]) -> list[Tally]:
    """A tally for each agent, from one reading of the runs."""
    found = [Tally(agent.blueprint) for agent in agents]
    names = {tally.blueprint.name for tally in found}
    async for run in runs:
        if any(each.path[-1] in names for each in run._tree.runs.values()):
            tree = TreeView(run._moment.journal.events)
            for tally in found:
                tally.add(tree)
    return found


def stats_in(tally: Tally, costs: Costs | None) -> dict[str, StepStats]:
    """A tally's figures, beside what plans count under some costs."""
    weights = tuned_costs(tally.blueprint, tally.blueprint.goals, costs)
    return tally.stats(weights, costs["unit"] if costs else None)


def checked_unit(unit: Any, least_runs: int) -> Unit:
    """The unit, if that and the number of runs can be tuned by."""
    if unit not in get_args(Unit):
        raise GoalwardError(f"Costs are tuned for usd or seconds, not for {unit!r}.")
    if not isinstance(least_runs, int) or least_runs < 1:
        raise GoalwardError(f"min_runs is a whole number from 1 up, not {least_runs!r}.")
    checked: Unit = unit
    return checked
