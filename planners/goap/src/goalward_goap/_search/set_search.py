"""Branch and bound over sets of steps, for tasks in which nothing is removed."""

from collections import Counter
from heapq import heappop, heappush
from itertools import chain, count
from math import inf
from typing import NamedTuple

from goalward_goap._search.bound import OUT, Cut, Graph
from goalward_goap._search.effort import Effort
from goalward_goap._search.task import Step, Task

# The work within which the lighter kind of search settles most tasks.
_FIRST_TRY = 300_000

# Cuts that were handed down through this many choices are worth finding again from scratch.
_FRESH_CUTS_EVERY = 4

# The work after which a search has stalled, and is worth the start-up time of HiGHS.
_PATIENCE = 10_000_000

# Looking for better plans gets one part of the work in this many.
_GUESS_SHARE = 6

# How much more a guess minds the weight that the bound hasn't paid for.
_SPARE_BIAS = 64


class _Node(NamedTuple):
    """The plans that have all of `chosen`, and no step whose spare weight is `OUT`."""

    bound: int
    chosen: tuple[int, ...]
    cuts: list[Cut]
    spare: list[int]


def best_set(task: Task, effort: Effort) -> list[Step]:
    """The steps of the best plan for a pruned task, or of the best that the effort allows."""
    search = _Search(task, effort)
    search.run(_FIRST_TRY)
    search.restart_thoroughly()
    # HiGHS can't be held to our count of work, nor to the long weights that settle ties.
    if effort.exact and not task.is_small:
        search.run(_PATIENCE)
        if search.is_open():
            search.run_beside_highs()
    else:
        search.run(inf)
    return [task.steps[at] for at in search.best]


class _Search:
    """Best-first, with a plan in hand at all times."""

    def __init__(self, task: Task, effort: Effort) -> None:
        self._effort = effort
        self._graph = graph = Graph(task, effort)
        self._weights = task.weights(repeats=False)
        self._open: list[tuple[int, int, _Node]] = []
        self._newest_first = count(0, -1)
        self._next_guess = 0
        self._thorough = False
        self._tried, self._raised = Counter[int](), Counter[int]()
        self.best: list[int] = []
        self._upper = sum(self._weights) + 1
        self._offer(graph.quick_plan(graph.start, self._weights))
        self._root = self._push(_Node(0, (), [], self._weights.copy()))

    def is_open(self) -> bool:
        return bool(self._open) and self._open[0][0] < self._upper

    def run(self, work: float) -> None:
        until = self._effort.spent + work
        while self.is_open() and self._effort.allows_proof() and self._effort.spent < until:
            node = heappop(self._open)[2]
            if self._effort.spent >= self._next_guess or not node.cuts:
                self._guess(node)
            if node.bound < self._upper:
                self._expand(node)

    def restart_thoroughly(self) -> None:
        """Start again, learning where to branch and renewing cuts, which pays on hard tasks."""
        if self._root and self.is_open():
            self._thorough = True
            self._open = [(self._root.bound, 0, self._root)]

    def run_beside_highs(self) -> None:
        """Take turns with HiGHS, which is slow where steps form circles, until one has a proof."""
        from goalward_goap._search.milp import Program

        assert self._root is not None
        spare = self._affordable(self._root)
        usable = [step for step, weight in enumerate(spare) if weight != OUT]
        program = Program(self._graph, self._weights, usable, self.best)
        for cut in self._root.cuts:
            program.require_one_of(cut.steps)
        while self.is_open():
            self._offer(program.next_plan())
            if program.proves(self.best):
                return
            self.run(_PATIENCE / 4)

    def _guess(self, node: _Node) -> None:
        """Look for a better plan among the steps that the bound has paid for."""
        weights = [
            OUT if spare == OUT else _SPARE_BIAS * spare + weight
            for spare, weight in zip(node.spare, self._weights, strict=True)
        ]
        for step in node.chosen:
            weights[step] = 0
        began = self._effort.spent
        self._offer(self._graph.quick_plan(self._graph.start, weights))
        self._next_guess = began + _GUESS_SHARE * (self._effort.spent - began)

    def _offer(self, plan: list[int] | None) -> None:
        if plan is None:
            return
        plan = self._trimmed(plan)
        weight = sum(self._weights[step] for step in plan)
        if weight < self._upper:
            self.best, self._upper = plan, weight

    def _trimmed(self, plan: list[int]) -> list[int]:
        """The plan without the steps that it can do without."""
        graph = self._graph
        supply = Counter(fact for step in plan for fact in graph.adds[step])
        demand = Counter(chain(graph.goal, *(graph.needs[step] for step in plan)))
        for step in sorted(plan, key=self._weights.__getitem__, reverse=True):
            if any(demand[fact] and supply[fact] == 1 for fact in graph.adds[step]):
                continue
            rest = [other for other in plan if other != step]
            if graph.is_plan(rest):
                plan = rest
                supply.subtract(graph.adds[step])
                demand.subtract(graph.needs[step])
        return plan

    def _affordable(self, node: _Node) -> list[int]:
        """The node's spare weights, less the steps too dear to be in a better plan."""
        slack = self._upper - node.bound
        return [OUT if weight >= slack else weight for weight in node.spare]

    def _expand(self, node: _Node) -> None:
        """Make a child for each step of a landmark, which leaves out the steps before it."""
        spare = self._affordable(node)
        fact, steps = self._landmark(node, spare)
        bounds = []
        for step in sorted(steps, key=spare.__getitem__):
            if child := self._push(self._with(step, node, spare.copy())):
                bounds.append(child.bound)
            spare[step] = OUT
        if self._thorough and len(steps) > 1:
            self._tried[fact] += 1
            self._raised[fact] += node.bound not in bounds

    def _landmark(self, node: _Node, spare: list[int]) -> tuple[int, list[int]]:
        """An open need and the ways to it; if all are supplied, but in a circle, a cut."""
        graph, slack = self._graph, self._upper - node.bound
        supplied = {fact for step in node.chosen for fact in graph.adds[step]}.union(graph.start)
        ways = [(f, graph.producers[f]) for f in self._wanted(node) if f not in supplied]
        usable = (
            (fact, [step for step in steps if spare[step] != OUT])
            for fact, steps in ways or [(OUT, cut.steps) for cut in node.cuts]
        )

        def size(landmark: tuple[int, list[int]]) -> tuple[bool, int]:
            # Branches are small where little slack is left, and where bounds have tended to rise.
            fact, steps = landmark
            left = sum(slack - spare[step] for step in steps)
            return len(steps) > 1, left * (1 + self._tried[fact]) // (1 + self._raised[fact])

        return min(usable, key=size, default=(OUT, []))

    def _wanted(self, node: _Node) -> list[int]:
        needs = (fact for step in node.chosen for fact in self._graph.needs[step])
        return list(dict.fromkeys([*self._graph.goal, *needs]))

    def _with(self, step: int, node: _Node, spare: list[int]) -> _Node:
        """Choose a step. The cuts that have it give back their shares; the others still hold."""
        bound, cuts = node.bound + self._weights[step], []
        for cut in node.cuts:
            if step not in cut.steps:
                cuts.append(cut)
                continue
            bound -= cut.share
            for other in cut.steps:
                if spare[other] != OUT:
                    spare[other] += cut.share
        spare[step] = 0
        return _Node(bound, (*node.chosen, step), cuts, spare)

    def _push(self, node: _Node) -> _Node | None:
        """Keep a node if it might hold a better plan."""
        best = self._with_new_cuts(node)
        if best and self._thorough and len(node.chosen) % _FRESH_CUTS_EVERY == 0:
            fresh = self._with_new_cuts(self._without_cuts(best))
            best = fresh and max(best, fresh, key=lambda option: option.bound)
        if best:
            heappush(self._open, (best.bound, next(self._newest_first), best))
        return best

    def _with_new_cuts(self, node: _Node) -> _Node | None:
        graph = self._graph
        cuts = graph.cuts(graph.start, self._wanted(node), node.spare, self._upper - node.bound)
        if cuts is None:
            return None
        bound = node.bound + sum(cut.share for cut in cuts)
        return _Node(bound, node.chosen, node.cuts + cuts, node.spare)

    def _without_cuts(self, node: _Node) -> _Node:
        spare = [OUT if node.spare[step] == OUT else w for step, w in enumerate(self._weights)]
        for step in node.chosen:
            spare[step] = 0
        return _Node(sum(self._weights[step] for step in node.chosen), node.chosen, [], spare)
