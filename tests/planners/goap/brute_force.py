"""The plainest reading of what a plan is, and of which one is best."""

from heapq import heappop, heappush


def applies(operator, state):
    return operator.needs <= state and not operator.forbids & state


def after(operator, state):
    return (state - operator.removes) | operator.adds


def replay(plan, problem):
    state = problem.start
    for operator in plan.operators:
        assert applies(operator, state), f"{operator.name} can't run in {plan}"
        state = after(operator, state)
    assert problem.goal <= state
    assert plan.actions == [operator.name for operator in plan.operators]
    assert abs(plan.cost - sum(operator.cost for operator in plan.operators)) < 1e-6


def best_places(problem):
    """The best plan, as positions among the operators, by Dijkstra's search over all states."""
    queue, seen = [(0, 0, [], [], problem.start)], set()
    while queue:
        cost, length, _, places, state = heappop(queue)
        if problem.goal <= state:
            return places
        if state in seen:
            continue
        seen.add(state)
        for place, operator in enumerate(problem.operators):
            if applies(operator, state):
                longer, dearer = [*places, place], cost + round(operator.cost * 10**9)
                heappush(
                    queue, (dearer, length + 1, sorted(longer), longer, after(operator, state))
                )
    return None
