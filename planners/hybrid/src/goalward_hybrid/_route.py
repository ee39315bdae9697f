"""The plan that HYBRID holds in reserve. While that works, a goal is known to be in reach."""

from collections import Counter

from goalward.planning import Plan, Situation, Step

_NO_PLAN = Plan([])


class Route:
    """What is left of a `new` plan, or else of the one in reserve."""

    def __init__(self, situation: Situation, new: Plan | None = None) -> None:
        self._situation = situation
        self._plan = plan = new or situation.plan or _NO_PLAN
        followed = situation.followed if plan.actions and not new else []
        self._left, self._extras = plan.actions[len(followed) :], list[str]()
        if followed != plan.actions[: len(followed)]:
            self._left, ended = [], Counter(followed)
            for name in plan.actions:
                ended[name] -= 1
                self._left += [name] * (ended[name] < 0)
            self._extras = [*+ended]

    def __str__(self) -> str:
        plan = self._plan
        kind = "the cheapest plan" if plan.optimal else "the best plan found"
        return f"{kind} to {plan.actions[-1]}, which costs {plan.cost:.9g}"

    @property
    def next(self) -> str:
        """Its first step that has yet to run."""
        return self._left[0]

    @property
    def is_still_best(self) -> bool:
        """Whether no other step has made something since, of which a better plan could make use."""
        steps = self._situation.outline.steps
        given = frozenset[str]().union(*(steps[name].gives for name in self._extras))
        return bool(self._left) and (
            not given or all(given.isdisjoint(s.reads) for s in steps.values())
        )

    @property
    def ended(self) -> Plan | None:
        """The reserve to give along with a step that may spoil it."""
        return _NO_PLAN if self._left else None

    def outlasts(self, step: Step) -> bool:
        """Whether the rest of it is sure to work after a step, if that goes as planned."""
        if not self._left:
            return False
        if step.name == self.next:
            return True
        # Ahead of its turn, a step may only use up a run that the plan has no other use for.
        is_spare = self._left.count(step.name) <= 1
        return is_spare and self._situation.is_harmless(step) and not self._is_early(step)

    def _is_early(self, step: Step) -> bool:
        """Whether the plan has it wait for another input than the one that it would get now."""
        if step.name not in self._left:
            return False
        steps, earlier = self._situation.outline.steps, self._left[: self._left.index(step.name)]
        may_go_stale = not all(map(self._situation.is_harmless, earlier))
        return may_go_stale or any(steps[name].gives & steps[step.name].reads for name in earlier)
