"""Whether things turn out as a plan counted on, so that it can go on without another search.

Only a plan with `outcomes` counts on anything: on those, and on the `pre` of its later steps.
"""

from goalward._declarations.blueprint import Action, Blueprint, Branch
from goalward._declarations.options import Claim
from goalward._kernel.preconditions import verdict
from goalward._kernel.state import RunState
from goalward.planning import Plan


def is_foreseen(run: RunState, blueprint: Blueprint, step: Action, branch: Branch) -> bool:
    """Whether the plan counted on a step's taking this branch, and no cost can change with it."""
    plan = run.plan
    if not (plan and plan.outcomes and blueprint.priced_by.isdisjoint(step.makes)):
        return False
    left = plan._positions.get(step.name, [])[run.followed_counts.get(step.name, 0) :]
    return bool(left) and plan.outcomes[left[0]] == branch.label


def counted_on(run: RunState, blueprint: Blueprint, condition: str) -> Claim | None:
    """The way that the plan's next step to name a condition wants it."""
    if not (run.plan and run.plan.outcomes):
        return None
    positions, to_come = run.plan._positions, list[tuple[int, Claim]]()
    for step, claim in blueprint.claimants.get(condition, ()):
        begun = run.followed_counts.get(step, 0) + len(run.by_step.get(step, ()))
        to_come += ((position, claim) for position in positions.get(step, [])[begun:][:1])
    return min(to_come)[1] if to_come else None


def plan_in_force(run: RunState, blueprint: Blueprint) -> Plan | None:
    """The plan, if the conditions that the latest results feed are as it needs them.

    May raise `Unevaluated`.
    """
    for step in run.unchecked if run.plan else ():
        keys = sorted(blueprint.steps[step].makes) if step in blueprint.steps else ()
        for name in (name for key in keys for name in blueprint.testers.get(key, ())):
            claim = counted_on(run, blueprint, name)
            found = claim and verdict(run, blueprint, name)
            if claim and found and found.get("holds") is not claim.holds:
                return None
    return run.plan


def is_harmless(blueprint: Blueprint, step: Action) -> bool:
    """Whether every plan that does without a step still works once that step has run."""
    claimed = (claim.name in blueprint.claimants for claim in step.options.post)
    if step.may_commit or step.is_guarded or step.undo or any(claimed):
        return False
    # It may be a revision, or turn a condition, or take the place of a result that must be used.
    is_in_a_loop = blueprint.has_loops and step.name in blueprint.downstream(step.name)
    rivals = (rival for key in step.makes for rival in blueprint.producers[key])
    return not (
        is_in_a_loop
        or not blueprint.testers.keys().isdisjoint(step.makes)
        or any(rival.may_commit or rival.undo for rival in rivals)
    )
