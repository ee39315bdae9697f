"""What a run is expected to cost under GOAP, which plans again after each miss."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

from goalward._analysis.measuring.stats import Opening
from goalward._analysis.rehearsal import rehearsal
from goalward._analysis.supposing import without_code
from goalward._declarations.blueprint import Action, Branch, Call, Product, Target
from goalward._declarations.errors import NoPlan, SearchLimit
from goalward._declarations.options import Claim, Options
from goalward._declarations.vocabulary import PlannerType
from goalward._execution.host import BoundAgent, Host
from goalward._execution.planner.situation import RunSituation
from goalward._journal.payloads import ConditionEvaluated, RunStarted, StepCosts
from goalward._kernel.preconditions import Unevaluated
from goalward._kernel.state import Setup
from goalward.planning import Plan

_GIVEN = "(what the run has)"
_MOST_PLANS = 2000
_NEGLIGIBLE = 1e-5


class _State(NamedTuple):
    """The steps that have run, each with its outcome. Shorter pasts sort first."""

    length: int
    outcomes: tuple[tuple[str, str], ...]


class Forecast:
    """Plans from types alone, so none of the user's code runs. Conditions are taken to hold.

    A step has the cost and rates in `measured`, and otherwise is free and goes as planned.
    """

    def __init__(
        self,
        host: Host,
        agent: BoundAgent,
        opening: Opening,
        measured: Mapping[str, StepCosts],
    ) -> None:
        self._host, self._agent, self._opening, self._measured = host, agent, opening, measured
        self.unmeasured: dict[str, None] = {}
        """The steps that some plan has had, and that were counted as free."""
        self._steps = {name: without_code(step) for name, step in agent.blueprint.steps.items()}

    async def under(self, weights: Mapping[str, float]) -> tuple[list[str], float]:
        """The first plan if steps weigh so, and the mean cost of a run that starts on it."""
        start = _State(0, ())
        chances, pending = {start: 1.0}, [start]
        first, expected = None, 0.0
        for _ in range(_MOST_PLANS):
            if not pending:
                break
            chance = chances.pop(state := heappop(pending))
            plan = await self._plan(state, weights) if chance > _NEGLIGIBLE else Plan([])
            first = plan.actions if first is None else first
            cost, successors = self._follow(state, plan)
            expected += chance * cost
            for after, rate in successors:
                if after not in chances:
                    heappush(pending, after)
                chances[after] = chances.get(after, 0) + chance * rate
        return first or [], expected

    def _follow(self, state: _State, plan: Plan) -> tuple[float, list[tuple[_State, float]]]:
        """A plan's mean cost for as long as it holds, and where each miss leaves the run."""
        done, cost, so_far = dict(state.outcomes), 0.0, 1.0
        misses = []
        for operator in plan.operators:
            name, hoped_for = operator.name, operator.outcome
            if measured := self._measured.get(name):
                cost += so_far * measured["cost"]
                for outcome, rate in self._misses(name, hoped_for):
                    outcomes = tuple(sorted((done | {name: outcome}).items()))
                    misses.append((_State(len(outcomes), outcomes), so_far * rate))
                so_far *= measured["rates"].get(hoped_for, 0)
            else:
                self.unmeasured[name] = None
            done[name] = hoped_for
        return cost, misses

    def _misses(self, name: str, hoped_for: str) -> Iterator[tuple[str, float]]:
        """The other outcomes after which the run goes on."""
        step = self._steps[name]
        for outcome, rate in self._measured[name]["rates"].items():
            if outcome != hoped_for and (outcome != "failed" or step.is_read_only):
                yield outcome, rate

    async def _plan(self, state: _State, weights: Mapping[str, float]) -> Plan:
        done, opening = dict(state.outcomes), self._opening
        target = Target(opening.goals, opening.goal_keys)
        if any(self._branches(goal, done[goal]) for goal in done.keys() & {*target.steps}):
            return Plan([])
        steps = {n: replace(s, cost=weights.get(n, s.cost)) for n, s in self._steps.items()}
        steps = {_GIVEN: self._given(done), **steps}
        blueprint = replace(self._agent.blueprint, steps=steps, _routes={})
        setup = Setup(blueprint, dict.fromkeys(done, "it has run"), 1)
        planner, name = self._host.planner(PlannerType.GOAP)
        agent = BoundAgent(setup, None, planner, name, {}, self._host.secrets)
        started = RunStarted(
            agent=blueprint.name,
            planner=name,
            goals=list(target.steps),
            goal_keys=list(target.keys),
            inputs=[],
        )
        scope = rehearsal(self._host, agent, started)
        while True:
            try:
                plan: Plan = await planner.plan(RunSituation(scope, scope.run, agent))  # type: ignore[attr-defined]
            except Unevaluated as needed:
                data = ConditionEvaluated(
                    scope=scope.id, condition=needed.condition, inputs=needed.inputs, holds=True
                )
                scope.note(("condition_evaluated", data))
            except (NoPlan, SearchLimit):
                return Plan([])
            else:
                own = [operator for operator in plan.operators if operator.name != _GIVEN]
                return Plan([operator.name for operator in own], operators=own)

    def _given(self, done: Mapping[str, str]) -> Action:
        """A step that makes the run's values, which leaves the conditions on them open."""
        products = [Product(None, keys) for keys in self._opening.inputs]
        posts: list[Claim] = []
        for name, outcome in done.items():
            for branch in self._branches(name, outcome):
                products += branch.products
                posts += self._steps[name].options.post
        branches = (Branch(tuple(products), True),)
        return Action(_GIVEN, "", Call(tuple), Options(post=tuple(posts)), branches)

    def _branches(self, step: str, outcome: str) -> list[Branch]:
        return [branch for branch in self._steps[step].branches if branch.label == outcome]
