"""An agent as a tool that a model may call."""

from collections.abc import Awaitable, Callable
from functools import partial
from types import NoneType
from typing import Annotated, Any, NotRequired

from pydantic import TypeAdapter

from goalward._declarations.blueprint import Blueprint, Need, Target
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import alternatives, union_of
from goalward._declarations.targets import starting_inputs
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.vocabulary import UserInput
from goalward._execution.children import run_child
from goalward._execution.scope import Scope
from goalward._journal.events import Data
from goalward._tools.arguments import arguments_type, checked_arguments
from goalward._tools.tool import Tool


class GoalArguments:
    """The inputs that a goal starts with, as the arguments of a tool. `UserInput` is `content`."""

    def __init__(self, tool: str, blueprint: Blueprint, target: Target) -> None:
        self._tool = tool
        self._needs: dict[str, Need] = {}
        # `UserInput` comes first, so that it keeps its name if a parameter is called `content` too.
        needs = starting_inputs(blueprint, target)
        for need in sorted(needs, key=lambda need: need.form is not UserInput):
            name = _argument_name(need)
            self._needs[f"{name}_{len(self._needs)}" if name in self._needs else name] = need
        fields = {name: _field(need) for name, need in self._needs.items()}
        self.type = arguments_type("Arguments", fields)
        self._adapter: TypeAdapter[Any] = TypeAdapter(self.type)

    def schema(self) -> Data:
        """The JSON Schema of the arguments."""
        return self._adapter.json_schema()

    def inputs(self, given: Data) -> list[object]:
        """The inputs that some arguments stand for, once they are checked."""
        checked = checked_arguments(self._tool, self._adapter, given)
        if not any(getattr(value, "model_extra", None) for value in checked.values()):
            checked_arguments(self._tool, self._adapter, given, extra="forbid")
        return self.inputs_from(checked)

    def inputs_from(self, checked: Data) -> list[object]:
        """The inputs that a value of `type` stands for."""
        return [i for name, value in checked.items() for i in _inputs(self._needs[name], value)]


def agent_as_tool(scope: Scope, agent: object) -> Tool:
    """A tool whose arguments are the inputs of the agent's goal."""
    blueprint = blueprint_of(agent)
    if len(blueprint.goals.steps) != 1:
        raise DefinitionError(
            f"{blueprint.name} has {len(blueprint.goals.steps)} goals, so a model couldn't tell "
            "what it is for. An agent that is used as a tool has one."
        )
    arguments = GoalArguments(blueprint.name, blueprint, blueprint.goals)

    def prepare(given: Data) -> Callable[[], Awaitable[Any]]:
        return partial(run_child, scope, agent, None, arguments.inputs(given))

    description = blueprint.description or blueprint.steps[blueprint.goals.steps[0]].description
    return Tool(blueprint.name, description, arguments.schema(), prepare, delegates=True)


def _argument_name(need: Need) -> str:
    return "content" if need.form is UserInput else need.parameter


def _field(need: Need) -> Any:
    form: Any = str if need.form is UserInput else _with_constraints(need)
    form = list[form] if need.gathers else form
    return form if need.required else NotRequired[form]


def _with_constraints(need: Need) -> Any:
    """Its type, with the limits and description of any `Annotated[…, Field(…)]` around it."""
    if need.gathers:
        return need.form
    members = [member for member in alternatives(need.annotation) if member[0] is not NoneType]
    forms = [Annotated[form, *marks] if marks else form for form, marks in members]
    return union_of(forms) if forms else need.form


def _inputs(need: Need, value: Any) -> list[object]:
    if need.form is UserInput:
        return [value]
    key = label(need.keys[0]) if is_name_key(need.keys[0]) else need.form
    return [{key: each} for each in (value if need.gathers else [value])]
