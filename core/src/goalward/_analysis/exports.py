"""The goals that other programs may call, described in JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import PydanticUserError

from goalward._declarations.blueprint import Action, Blueprint, Target
from goalward._declarations.codec import adapter
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import union_of
from goalward._declarations.targets import result_forms
from goalward._execution.agent_tools import GoalArguments
from goalward._execution.snapshot import Run


@dataclass(frozen=True)
class Export:
    """A goal that has `export`. `agent` and `goal` are names, as `Platform.start` takes them.

    Both schemas describe objects. A result that is no object is the field `result` of one.
    """

    name: str
    agent: str
    goal: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    scopes: tuple[str, ...]
    _arguments: GoalArguments = field(repr=False, compare=False)
    _wraps_result: bool = field(repr=False)

    def inputs(self, arguments: Mapping[str, Any]) -> list[object]:
        """The inputs to start a run with. Raises `GoalwardError` unless the arguments fit."""
        return self._arguments.inputs(dict(arguments))

    def output(self, run: Run[Any]) -> dict[str, Any]:
        """The result of a completed run of this goal, as `output_schema` describes it."""
        return {"result": run.result_json} if self._wraps_result else dict(run.result_json)


def exports_of(agents: Iterable[object]) -> list[Export]:
    """The exported goals of some agents, each under a name of its own."""
    found: dict[str, Export] = {}
    for blueprint in map(blueprint_of, agents):
        for step in (step for step in blueprint.steps.values() if step.options.export):
            export = _export(blueprint, step)
            if (other := found.setdefault(export.name, export)) is not export:
                raise DefinitionError(
                    f"{other.agent}.{other.goal} and {export.agent}.{export.goal} are both "
                    f'exported as {export.name}. Give one another name: export="other_name".'
                )
    return list(found.values())


def _export(blueprint: Blueprint, step: Action) -> Export:
    name = step.options.export if isinstance(step.options.export, str) else step.name
    target = Target((step.name,))
    try:
        arguments = GoalArguments(name, blueprint, target)
        input_schema = arguments.schema()
        form = union_of(result_forms(blueprint, target, named=False) or [None])
        # Results are given as the journal keeps them, which is by the fields' own names.
        output_schema = _unfolded(adapter(form).json_schema(by_alias=False))
    except PydanticUserError as error:
        raise DefinitionError(
            f"{blueprint.name}.{step.name} is exported, but JSON Schema can't describe its inputs "
            f"or its result: {error.message.split('. ')[0]}. Use plain data, or remove export=."
        ) from None
    wraps_result = output_schema.get("type") != "object"
    return Export(
        name,
        blueprint.name,
        step.name,
        step.description or blueprint.description or f"The goal {step.name} of {blueprint.name}.",
        input_schema,
        _as_field(output_schema) if wraps_result else output_schema,
        step.options.scopes,
        arguments,
        wraps_result,
    )


def _unfolded(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of a type that contains itself is only a reference, which hides its `type`."""
    if "$ref" not in schema:
        return schema
    return {**schema["$defs"][schema["$ref"].rpartition("/")[2]], "$defs": schema["$defs"]}


def _as_field(schema: dict[str, Any]) -> dict[str, Any]:
    # References start from the root, so the definitions stay there.
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    return {
        "type": "object",
        "properties": {"result": schema},
        "required": ["result"],
    } | definitions
