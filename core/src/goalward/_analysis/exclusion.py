"""Which two steps one run may leave in effect, going by the kernel's rules for effects."""

from collections.abc import Iterator
from itertools import combinations

from goalward._analysis.proofs import possible_inputs, route_to_both
from goalward._declarations.blueprint import Action, Blueprint
from goalward._kernel.influence import rivals_of


def why_both_may_stand(blueprint: Blueprint, first: Action, then: Action) -> str | None:
    """Why `then` may start and leave the finished `first` in effect, if both can start at all."""
    goals = blueprint.goals.steps
    # Once one goal has its result, a planner may go on to a goal of another type.
    aims = [
        tuple(other for other in goals if _are_alike(blueprint, goal, other))
        for goal in goals
        if goal == first.name or goal in blueprint.downstream(first.name)
    ]
    if not aims or any(then.name not in rivals_of(blueprint, aim, first.name) for aim in aims):
        return f"{then.name} is not another route to what {first.name} serves"
    if not (first.is_guarded or first.undo):
        return f"{first.name} has no at_most_once, confirm or undo, so a later plan may abandon it"
    return None


def _are_alike(blueprint: Blueprint, goal: str, other: str) -> bool:
    return goal == other or not blueprint.steps[goal].makes.isdisjoint(blueprint.steps[other].makes)


def two_points_of_no_return(blueprint: Blueprint, goal: str) -> Iterator[tuple[Action, Action]]:
    """The pairs of irreversible steps that one plan for a goal may take, the earlier first."""
    steps = [step for step in blueprint.routes([goal]) if step.is_irreversible]
    for pair in combinations(steps, 2):
        first, then = pair[::-1] if pair[0].name in blueprint.downstream(pair[1].name) else pair
        if then.name not in rivals_of(blueprint, (goal,), first.name) and (
            route_to_both(blueprint, [first, then], possible_inputs(blueprint, goal)) is not None
        ):
            yield first, then
