"""The search for the cheapest plan. `strategy` shows how the other modules fit together."""

from goalward import NoPlan, SearchLimit
from goalward.planning import Plan, Problem
from goalward_goap._search.effort import Effort, OutOfEffort
from goalward_goap._search.encode import COST_UNITS, cost_units, encode, unreachable_goals
from goalward_goap._search.ordering import tidy
from goalward_goap._search.strategy import Strategy

__all__ = ["solve"]

_MOST_FACTS_SHOWN = 5


def solve(problem: Problem, exact: bool = False) -> Plan:
    """The cheapest plan; of those, the shortest; of those, the one declared first.

    Effort is limited by a count of work, never by the clock. At the limit, the best plan so far
    comes back with `optimal=False`, or `SearchLimit` is raised if there is none. `exact=True`
    lifts the limit. `NoPlan` is raised only where no plan can exist.
    """
    task = encode(problem)
    effort = Effort(len(task.steps), exact=exact)
    try:
        found = Strategy(effort).solve(task)
    except OutOfEffort:
        raise SearchLimit(_why_stopped(problem)) from None
    if found is None:
        raise NoPlan(_why_impossible(problem))
    operators = [problem.operators[step.place] for step in tidy(task.own(found), task, effort)]
    cost = sum(cost_units(operator.cost) for operator in operators) / COST_UNITS
    names = [operator.name for operator in operators]
    return Plan(names, cost, not effort.cut_short, operators=operators)


def _why_stopped(problem: Problem) -> str:
    return (
        f"The search for {_listed(sorted(problem.goal))} reached its limit of effort before it "
        "found a plan. One may still exist: pass exact=True to lift the limit, or use fewer "
        "steps that remove or forbid facts."
    )


def _why_impossible(problem: Problem) -> str:
    if missing := unreachable_goals(problem):
        return (
            f"No plan reaches {_listed(missing)}: no step that adds it can get what it needs. "
            "Add a step that does, or start with the facts that are missing."
        )
    return (
        f"No plan reaches {_listed(sorted(problem.goal))}: every route needs a fact that has been "
        "removed, or forbids one that holds. Add another route, or a step that undoes that."
    )


def _listed(facts: list[str]) -> str:
    more = len(facts) - _MOST_FACTS_SHOWN
    return ", ".join(facts[:_MOST_FACTS_SHOWN]) + (f" and {more} more" if more > 0 else "")
