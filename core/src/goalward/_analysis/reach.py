"""Everything that a call of an exported goal can get to, as far as declarations show it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import MethodType
from typing import Any, TypeGuard, get_args

from goalward._analysis.exports import exports_of
from goalward._declarations.agents import ClassAgent, declaration_of
from goalward._declarations.blueprint import Action, Blueprint, Call
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.decorators import members, tool_mark
from goalward._declarations.errors import GoalwardError
from goalward._declarations.family import can_run
from goalward._declarations.forms import is_standard, runtime_class
from goalward._declarations.mentions import mentioned_by, names_in
from goalward._declarations.vocabulary import PlannerType
from goalward._execution.host import HasHost, Host
from goalward._journal.events import Data
from goalward._tools.callables import unwrapped
from goalward._tools.signatures import read_signature
from goalward._tools.tool import Tool

BLIND_SPOTS = (
    "This can't see what an action's or a tool's own code does, agents that are chosen as it "
    "runs, or what is passed in tools= unless it is an agent or has @tool and the code names it."
)


@dataclass(frozen=True)
class Reach:
    """What the exported goal of one `name` can get to.

    `parts` maps a label, such as `action Bank.transfer`, to the JSON that a lock file pins for it.
    `unseen` says why any tool group's tools could not be listed.
    """

    name: str
    parts: dict[str, Data] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [
            f"  {label}{' (needs approval)' * bool(details.get('confirm'))}"
            f"{' (may ask a question)' * bool(details.get('asks'))}"
            f"{' (not defined, so its actions are left out)' * bool(details.get('undefined'))}"
            for label, details in self.parts.items()
        ]
        return "\n".join([self.name, *lines, *(f"  not seen: {why}" for why in self.unseen)])


async def reach(platform: HasHost) -> list[Reach]:
    """The reach of each exported goal. It opens their tool groups, and runs no action."""
    host, found = platform._host, []
    listings: dict[str, list[Tool] | str] = {}
    for export in exports_of(host.served.values()):
        agent = host.agent(export.agent)
        walk = _Walk(host, Reach(export.name), listings)
        walk.reach.parts[f"goal {export.agent}.{export.goal}"] = {
            "input_schema": export.input_schema,
            "output_schema": export.output_schema,
            "scopes": sorted(export.scopes),
        }
        await walk.agent(agent, export.goal)
        found.append(walk.reach)
    return found


class _Walk:
    def __init__(self, host: Host, reach: Reach, listings: dict[str, list[Tool] | str]) -> None:
        self._host, self.reach, self._listings = host, reach, listings
        self._children: set[object] = set()

    async def agent(self, agent: object, goal: str | None = None) -> None:
        blueprint = blueprint_of(agent)
        # Only GOAP keeps to a goal's routes, and a child can be asked for any step's result.
        keeps_to_routes = str(declaration_of(agent).planner).lower() == PlannerType.GOAP.lower()
        steps = blueprint.routes([goal]) if goal and keeps_to_routes else blueprint.steps.values()
        for step in steps:
            await self._step(agent, blueprint, step)

    async def _step(self, agent: object, blueprint: Blueprint, step: Action) -> None:
        label = f"action {blueprint.name}.{step.name}"
        options = step.options
        self._add(
            label,
            {
                "confirm": bool(options.confirm),
                "asks": step.asks and not options.confirm,
                "at_most_once": options.at_most_once,
            },
        )
        for group in step.options.tool_groups:
            await self._group(group)
        named = (blueprint.conditions.get(claim.name) for claim in step.options.pre)
        calls = [condition.call for condition in named if condition]
        if step.subagent:
            await self._child(step.subagent.agent)
        else:
            calls.insert(0, step.call)
        for call in calls:
            await self._code(agent, call)

    async def _code(self, agent: object, call: Call) -> None:
        mentioned = [v for f in _with_helpers(agent, call.function) for v in mentioned_by(f)]
        if call.ai:
            for cls in (cls for need in call.needs for cls in _classes(need.form)):
                self._tool_methods(cls)
            for value in mentioned:
                if _is_marked_tool(value):
                    self._function(value, getattr(value, "__name__", unwrapped(value).name))
                else:
                    self._tool_methods(value if isinstance(value, type) else type(value))
            if isinstance(declared := declaration_of(agent), ClassAgent):
                self._tool_methods(declared.cls)
        for value in filter(can_run, mentioned):
            await self._child(value)

    async def _child(self, agent: object) -> None:
        declared = declaration_of(agent)
        if declared not in self._children:
            self._children.add(declared)
            self._add(f"subagent {declared.name}", {})
            await self.agent(agent)

    async def _group(self, name: str) -> None:
        try:
            self._host.tool_group(name)
        except GoalwardError:
            self._add(f"tool group {name}", {"undefined": True})
            return
        self._add(f"tool group {name}", {})
        if name not in self._listings:
            try:
                self._listings[name] = await self._host.groups.tools(name)
            except GoalwardError as error:
                self._listings[name] = self._host.redact(str(error))
        listing = self._listings[name]
        if not isinstance(listing, str):
            for tool in listing:
                self._tool(f"{name}/{tool.name}", tool.description, tool.schema, tool.confirm)
        elif listing not in self.reach.unseen:
            self.reach.unseen.append(listing)

    def _tool_methods(self, cls: type) -> None:
        for name, member in members(cls).items():
            if tool_mark(member):
                # The class stands in for an instance, and no code is called.
                plain = getattr(member, "__func__", member)
                method = plain if isinstance(member, staticmethod) else MethodType(plain, cls)
                self._function(method, f"{cls.__name__}.{name}")

    def _function(self, function: Any, name: str) -> None:
        found = unwrapped(function)
        schema = read_signature(found.core, mark=found.mark).schema
        self._tool(name, found.docstring, schema, found.mark.confirm)

    def _tool(self, name: str, description: str, schema: Data, confirm: bool) -> None:
        self._add(
            f"tool {name}", {"description": description, "schema": schema, "confirm": confirm}
        )

    def _add(self, label: str, details: Data) -> None:
        """Two different things of one name are both kept."""
        while self.reach.parts.setdefault(label, details) != details:
            label += "'"


def _is_marked_tool(value: object) -> TypeGuard[Callable[..., Any]]:
    """Whether it is a callable with `@tool`, or a partial of one."""
    while isinstance(value, partial) and not tool_mark(value):
        value = value.func
    return callable(value) and not isinstance(value, type) and bool(tool_mark(value))


def _with_helpers(agent: object, function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """A function, and the methods of its agent that it names, as in `self.helper()`."""
    declared = declaration_of(agent)
    own = members(declared.cls) if isinstance(declared, ClassAgent) else {}
    found = [function]
    for each in found:
        code = getattr(inspect.unwrap(each), "__code__", None)
        for name in names_in(code) if code else ():
            helper = getattr(own.get(name), "__func__", own.get(name))
            if inspect.isfunction(helper) and helper not in found:
                found.append(helper)
    return found


def _classes(form: Any) -> Iterator[type]:
    """The classes that an input, or an item of one, can have, with their loaded subclasses."""
    cls = runtime_class(form)
    if cls and not is_standard(cls):
        yield cls
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            yield from _classes(subclass)
    for argument in get_args(form):
        yield from _classes(argument)
