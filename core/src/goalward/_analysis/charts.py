"""An agent described in JSON, for a program that draws it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

from pydantic import PydanticUserError

from goalward._analysis.checking import check_one
from goalward._analysis.graphs import graph_of, key_node, step_node, value_keys
from goalward._analysis.intake import arguments_of, need_for, needs_to_start
from goalward._analysis.supposing import suppose
from goalward._declarations.agents import declaration_of
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, NoPlan, NotFound, suggest
from goalward._declarations.family import descendants
from goalward._declarations.incoming import Validated
from goalward._declarations.targets import find_target, starting_inputs
from goalward._declarations.type_names import flag_key
from goalward._execution.agent_tools import GoalArguments
from goalward._execution.host import HasHost, Host, name_of_planner
from goalward._journal.events import Data
from goalward._journal.payloads import Cause


class Chart:
    """An agent as a graph. Nothing here makes an instance of it, or calls any of its functions.

    A node's id is `step:NAME`, `condition:NAME`, `value:TYPE` or `value:name:NAME`.
    """

    def __init__(self, host: Host, agent: object, *, is_child: bool) -> None:
        self._host, self._agent, self._is_child = host, agent, is_child

    @classmethod
    def of(cls, platform: HasHost) -> dict[str, Self]:
        """The chart of each agent that a platform serves or that those may start, by name."""
        served = platform._host.served
        below = {declaration_of(c).name: c for agent in served.values() for c in descendants(agent)}
        agents = served | {name: child for name, child in below.items() if name not in served}
        return {n: cls(platform._host, agent, is_child=n in below) for n, agent in agents.items()}

    def to_dict(self) -> Data:
        """Its `name`, `description`, `planner`, `nodes`, `edges`, `findings` and `goals`.

        `goals` has, for each goal, the value nodes that a caller has to start it with.
        """
        blueprint, host = self._blueprint, self._host
        reasons = {n: host.why_unavailable(blueprint, s) for n, s in blueprint.steps.items()}
        findings = dict.fromkeys(check_one(host, self._agent, is_child=self._is_child))
        return {
            "name": blueprint.name,
            "description": blueprint.description,
            "planner": name_of_planner(declaration_of(self._agent).planner),
            **graph_of(blueprint, {name: why for name, why in reasons.items() if why}),
            "findings": [asdict(finding) | {"about": [*finding.about]} for finding in findings],
            "goals": {goal: self._starts_from(goal) for goal in blueprint.goals.steps},
        }

    async def what_if(
        self,
        known: Iterable[str],
        failing: Iterable[str] = (),
        *,
        goal: str | None = None,
        verdicts: Mapping[str, bool] | None = None,
    ) -> Data:
        """The cheapest `plan` from some value nodes, less some step nodes; or else `None`, with
        an `explanation` and `causes`. `assumed` has the verdicts that were taken for conditions.
        """
        blueprint = self._blueprint
        target = find_target(blueprint, goal)
        if not target.steps:
            raise NoPlan(f"{blueprint.name} has no goal, so there is nothing to plan for.")
        steps = {step_node(name): name for name in blueprint.steps}
        keys = [self._values[self._checked(node, self._values)] for node in known]
        names = [steps[self._checked(node, steps)] for node in failing]
        found = await suppose(self._host, blueprint, target, keys, names, verdicts or {})
        return {
            "plan": found.plan and found.plan.to_dict(),
            "assumed": found.assumed,
            "explanation": found.explanation,
            "causes": list(map(_on_graph, found.causes)),
        }

    def input_schema(self, subject: str | None = None) -> Data:
        """The JSON Schema of the inputs for a goal, for any goal, or of one value node."""
        try:
            return self._arguments(subject).schema()
        except PydanticUserError as error:
            raise DefinitionError(
                f"JSON Schema can't describe these inputs of {self._blueprint.name}: "
                f"{error.message.split('. ')[0]}. Give them from Python."
            ) from None

    def inputs(self, subject: str | None, arguments: Mapping[str, Any] | Validated) -> list[object]:
        """The inputs that some arguments stand for. Raises unless they fit `input_schema`."""
        self.input_schema(subject)
        if isinstance(arguments, Validated):
            return self._arguments(subject).inputs_from(arguments.value)
        return self._arguments(subject).inputs(dict(arguments))

    def input_type(self, subject: str | None = None) -> Any:
        """The `TypedDict` that `input_schema` describes."""
        self.input_schema(subject)
        return self._arguments(subject).type

    @cached_property
    def _blueprint(self) -> Blueprint:
        try:
            planner = self._host.planner(declaration_of(self._agent).planner)[0]
        except NotFound:  # It is among the findings.
            return blueprint_of(self._agent)
        return blueprint_of(self._agent, planner)

    @cached_property
    def _values(self) -> dict[str, str]:
        return {key_node(key): key for key in value_keys(self._blueprint)}

    def _arguments(self, subject: str | None) -> GoalArguments:
        blueprint = self._blueprint
        if subject in self._values:
            return arguments_of(blueprint, [need_for(blueprint, self._values[subject])])
        goals = find_target(blueprint, subject).steps
        return arguments_of(blueprint, needs_to_start(blueprint, goals))

    def _starts_from(self, goal: str) -> list[str]:
        try:
            needs = starting_inputs(self._blueprint, find_target(self._blueprint, goal))
        except DefinitionError:  # It is among the findings.
            return []
        nodes = (key_node(need.keys[0]) for need in needs if need.required)
        return [node for node in nodes if node in self._values]

    def _checked(self, node: str, nodes: Collection[str]) -> str:
        if node not in nodes:
            raise NotFound(f"{self._blueprint.name} has no node {node}. {suggest(node, nodes)}")
        return node


def _on_graph(cause: Cause) -> Data:
    keys = [flag_key(cause["condition"])] if "condition" in cause else cause.get("needs", ())
    return {
        "text": cause["text"],
        "step": step_node(cause["step"]),
        "about": list(map(key_node, keys)) or [step_node(cause["step"])],
        "is_root": cause["is_root"],
        "cure": key_node(cause["cure"]) if "cure" in cause else None,
    }
