"""An agent as a tool that a model may call."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NotRequired

from goalward._declarations.blueprint import Need
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.targets import starting_inputs
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.vocabulary import UserInput
from goalward._engine.children import run_child
from goalward._engine.scope import Scope
from goalward._kernel.events import Data
from goalward._tools.tool import Tool, arguments_adapter, checked_arguments


def agent_as_tool(scope: Scope, agent: object) -> Tool:
    """A tool whose arguments are the inputs of the agent's goal. `UserInput` is `content`."""
    blueprint = blueprint_of(agent)
    if len(blueprint.goals.steps) != 1:
        raise DefinitionError(
            f"{blueprint.name} has {len(blueprint.goals.steps)} goals, so a model couldn't tell "
            "what it is for. An agent that is used as a tool has one."
        )
    needs = {_argument_name(need): need for need in starting_inputs(blueprint, blueprint.goals)}
    arguments = arguments_adapter("Arguments", {name: _field(n) for name, n in needs.items()})

    def prepare(given: Data) -> Callable[[], Awaitable[Any]]:
        checked = checked_arguments(blueprint.name, arguments, given)
        inputs = [i for name, value in checked.items() for i in _inputs(needs[name], value)]
        return partial(run_child, scope, agent, None, inputs)

    description = blueprint.description or blueprint.steps[blueprint.goals.steps[0]].description
    return Tool(blueprint.name, description, arguments.json_schema(), prepare, delegates=True)


def _argument_name(need: Need) -> str:
    return "content" if need.form is UserInput else need.parameter


def _field(need: Need) -> Any:
    form: Any = str if need.form is UserInput else need.form
    form = list[form] if need.gathers else form
    return form if need.required else NotRequired[form]


def _inputs(need: Need, value: Any) -> list[object]:
    if need.form is UserInput:
        return [value]
    key = label(need.keys[0]) if is_name_key(need.keys[0]) else need.form
    return [{key: each} for each in (value if need.gathers else [value])]
