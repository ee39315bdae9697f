"""The search for the cheapest plan. `strategy` shows how the other modules fit together."""

from goalward import NoPlan, SearchLimit
from goalward.planning import Plan, Problem, find_plan
from goalward_goap._search.effort import Effort, OutOfEffort
from goalward_goap._search.encode import COST_UNITS, cost_units, encode, unreachable_goals
from goalward_goap._search.ordering import tidy
from goalward_goap._search.reduction import prune
from goalward_goap._search.strategy import Strategy
from goalward_goap._search.task import Steps, Task, rank

__all__ = ["solve"]

_MOST_FACTS_SHOWN = 5


def solve(problem: Problem, exact: bool = False) -> Plan:
    """The cheapest plan; of those, the shortest; of those, the one declared first.

    Effort is limited by a count of work, never by the clock. Some plan is found first, and then
    improved. At the limit, the best so far comes back with `optimal=False`, or `SearchLimit` is
    raised if there is none. `exact=True` lifts the limit. `NoPlan` means that no plan can exist.
    """
    task = encode(problem)
    effort = Effort(len(task.steps), exact=exact)
    first = _first_plan(problem, task)
    effort.has_a_plan = first is not None
    try:
        found = Strategy(effort).solve(task)
    except OutOfEffort:
        if first is None:
            raise SearchLimit(_why_stopped(problem)) from None
        found = first
    if found is None:
        raise NoPlan(_why_impossible(problem))
    if first is not None and effort.cut_short:
        found = min(task.own(found), first, key=rank)
    operators = [problem.operators[step.place] for step in tidy(task.own(found), task, effort)]
    cost = sum(cost_units(operator.cost) for operator in operators) / COST_UNITS
    names = [operator.name for operator in operators]
    return Plan(names, cost, not effort.cut_short, operators=operators)


def _first_plan(problem: Problem, task: Task) -> Steps | None:
    """Some plan, where order matters. Elsewhere the search for the best one starts from its own."""
    pruned = prune(task) if task.volatile else None
    if pruned is None or not pruned.volatile:
        return None
    steps = {id(problem.operators[step.place]): step for step in pruned.steps}
    relevant = (problem.operators[step.place] for step in pruned.steps)
    try:
        plan = find_plan(Problem(relevant, problem.start, problem.goal))
    except SearchLimit:
        return None
    except NoPlan:
        raise NoPlan(_why_impossible(problem)) from None
    return task.own([steps[id(operator)] for operator in plan.operators])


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
