"""Why a step is in a plan, or what it lost to, found by planning again with steps left out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from goalward._analysis.rehearsal import rehearsal, rehearse
from goalward._declarations.blueprint import Action
from goalward._declarations.errors import NoPlan, NotFound, suggest
from goalward._declarations.type_names import label
from goalward._execution.host import BoundAgent, Host
from goalward._execution.planner.job import consult
from goalward._journal.payloads import RunStarted
from goalward._journal.wording import listed
from goalward._kernel.explaining.explanation import DeadEnd
from goalward.planning import Plan, Situation

_PATHS_TRIED = 16

_Link = tuple[Action, str]
"""A step, and the key by which it feeds the next one."""


class Reasons:
    """Questions about the plan for one agent and one set of inputs."""

    def __init__(self, host: Host, agent: BoundAgent, opening: RunStarted) -> None:
        self._host, self._agent, self._opening = host, agent, opening
        self._blueprint = agent.blueprint
        self._routes = self._blueprint.routes(opening["goals"])

    async def why(self, name: str, plan: Plan) -> str:
        """A few lines on one step."""
        steps = self._blueprint.steps
        if name not in steps:
            raise NotFound(
                f"{self._blueprint.name} has no step named {name}. {suggest(name, steps)}"
            )
        if name in plan.actions:
            return await self._why_in(steps[name], plan)
        return f"{name} is not in the plan: {await self._why_out(steps[name], plan)}"

    async def _why_in(self, step: Action, plan: Plan) -> str:
        later = plan.actions[plan.actions.index(step.name) + 1 :]
        uses = [use for name in dict.fromkeys(later) if (use := self._use_of(step, name))]
        other = await self._plan_without([step.name])
        instead = f"the best plan is {other}" if other else "no goal can be reached"
        purpose = listed(uses) or "it is the goal"
        return f"{step.name} is in the plan: {purpose}.\nWithout it, {instead}."

    async def _why_out(self, step: Action, plan: Plan) -> str:
        if reason := self._agent.setup.unavailable.get(step.name):
            return reason
        if step not in self._routes:
            made = listed(label(product.slot) for product in step.products) or "what it posts"
            return f"no step on the way to {listed(self._opening['goals'], 'or')} needs {made}."
        given = {key for record in self._opening["inputs"] for key in record["keys"]}
        needed = {
            key for other in self._routes for key in step.makes & self._blueprint.reads[other.name]
        }
        if needed and needed <= given:
            return f"the run is given {listed(map(label, sorted(needed)))}."
        rivals = [
            await self._plan_through(path) for path in islice(self._paths(step), _PATHS_TRIED)
        ]
        through = [rival for rival in rivals if rival and step.name in rival.actions]
        if not through:
            return await self._obstacle(step)
        best = min(through, key=lambda rival: (rival.cost, len(rival.actions)))
        winners = listed(name for name in plan.actions if name not in best.actions)
        lost = f"it lost to {winners}" if winners else "the goal is reached without it"
        return f"{lost}, {await self._deciding_factor(plan, best)}.\nA plan with it is {best}."

    def _use_of(self, step: Action, reader: str) -> str | None:
        keys = step.makes & self._blueprint.reads[reader]
        needs = self._blueprint.steps[reader].call.needs
        verb = (
            "gathers every"
            if any(n.gathers and keys.intersection(n.keys) for n in needs)
            else "needs"
        )
        return f"{reader} {verb} {listed(map(label, sorted(keys)))}" if keys else None

    async def _obstacle(self, step: Action) -> str:
        opening = self._opening | {"goals": [step.name], "goal_keys": []}
        try:
            await rehearse(self._host, self._agent, opening)
        except DeadEnd as error:
            return "\n".join(["it can't start.", *error.explanation.cause_lines()])
        return "with these inputs, no plan through it reaches a goal."

    async def _deciding_factor(self, plan: Plan, rival: Plan) -> str:
        if (ours := plan.actions[-1]) != (theirs := rival.actions[-1]):
            values = await consult(rehearsal(self._host, self._agent, self._opening), _goal_values)
            if "costs" in self._opening and values[ours] != values[theirs]:
                return f"as {ours} is worth more than {theirs} after declared costs"
            worth = [round(values[ours] - plan.cost, 9), round(values[theirs] - rival.cost, 9)]
            if worth[0] != worth[1]:
                return f"as {ours} is worth {worth[0]:.9g} after costs, and {theirs} {worth[1]:.9g}"
        elif plan.cost != rival.cost:
            return f"which is cheaper by {rival.cost - plan.cost:.9g}"
        is_shorter = len(plan.actions) < len(rival.actions)
        return "which takes fewer steps" if is_shorter else "which is declared first"

    def _paths(self, step: Action) -> Iterator[tuple[list[_Link], str]]:
        """A shortest way from a step to each goal through each last link, with the goal's name."""
        pending: list[tuple[list[_Link], Action]] = [([], step)]
        seen = {step}
        for links, last in pending:
            if last.name in self._opening["goals"]:
                yield links, last.name
                continue
            for reader in self._routes:
                keys = sorted(last.makes & self._blueprint.reads[reader.name])
                if keys and (reader not in seen or reader.name in self._opening["goals"]):
                    pending.append(([*links, (last, keys[0])], reader))
                    seen.add(reader)

    async def _plan_through(self, path: tuple[list[_Link], str]) -> Plan | None:
        links, goal = path
        on_path = {goal, *(step.name for step, _ in links)}
        rivals = {other.name for _, key in links for other in self._blueprint.producers[key]}
        return await self._plan_without(rivals - on_path, goal)

    async def _plan_without(self, names: Iterable[str], goal: str | None = None) -> Plan | None:
        setup = self._agent.setup
        unavailable = {**setup.unavailable, **dict.fromkeys(names, "it is left out for comparison")}
        agent = replace(
            self._agent, setup=setup._replace(unavailable=unavailable), opening_problems={}
        )
        try:
            return await rehearse(
                self._host, agent, self._opening | {"goals": [goal]} if goal else self._opening
            )
        except NoPlan:
            return None


async def _goal_values(situation: Situation) -> dict[str, float]:
    return {goal.name: goal.value for goal in situation.goals}
