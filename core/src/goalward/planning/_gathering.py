"""Turns what operators await into what they need, since a search heeds only needs."""

from collections.abc import Iterator
from dataclasses import replace

from goalward._declarations.errors import NoPlan, SearchLimit
from goalward.planning._finding import find_plan
from goalward.planning._problem import Operator, Problem


def with_gathering(problem: Problem) -> Iterator[Problem]:
    """Problems to try in turn, in which each step needs as much as it can of what it `awaits`.

    If the first has no plan, the next does without the producers that may turn out not to apply.
    """
    awaited = frozenset[str]().union(*(o.awaits for o in problem.operators))
    if not awaited:
        yield problem
        return
    yield _needing_all(problem, frozenset[str]().union(*(o.adds for o in problem.operators)))
    guessed = frozenset[str]().union(*(o.guesses for o in problem.operators)) - problem.start
    doubtful = frozenset[str]().union(*(o.adds for o in problem.operators if o.needs & guessed))
    if awaited & doubtful:
        sure = (o.adds for o in problem.operators if o.needs.isdisjoint(guessed))
        yield _needing_all(problem, frozenset[str]().union(*sure))


def _needing_all(problem: Problem, on_offer: frozenset[str]) -> Problem:
    for name in dict.fromkeys(o.name for o in problem.operators if o.awaits):
        own = (o.awaits for o in problem.operators if o.name == name and o.awaits)
        awaited = next(own) & on_offer
        if awaited and not _can_precede(problem, name, awaited):
            # Some exclude each other, or wait for this very step. Those declared first go ahead.
            in_order = dict.fromkeys(f for o in problem.operators for f in sorted(o.adds & awaited))
            awaited = frozenset()
            for fact in in_order:
                awaited |= {fact} if _can_precede(problem, name, awaited | {fact}) else set()
        operators = [
            _needing(o, awaited) if o.name == name and o.awaits else o for o in problem.operators
        ]
        problem = Problem(operators, problem.start, problem.goal, problem.unit)
    return problem


def _can_precede(problem: Problem, name: str, facts: frozenset[str]) -> bool:
    has_run = f"{name} has gathered"
    operators = [
        replace(_needing(o, facts), adds=frozenset({has_run})) if o.name == name else o
        for o in problem.operators
    ]
    try:
        find_plan(Problem(operators, problem.start, {has_run}))
    except (NoPlan, SearchLimit):
        return False
    return True


def _needing(operator: Operator, facts: frozenset[str]) -> Operator:
    return replace(operator, needs=operator.needs | facts)
