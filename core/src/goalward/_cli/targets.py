"""Loads the agents that a command's TARGET names."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from goalward._cli.output import located
from goalward._cli.roles import read_roles
from goalward._declarations.agents import Agent, declaration_of
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.decorators import step_mark
from goalward._declarations.errors import GoalwardError, NotFound, suggest
from goalward._declarations.family import can_run, children, descendants
from goalward._platform.addressing import owner_of
from goalward._platform.engines import MEMORY
from goalward._platform.platform import Platform
from goalward._registry.parts import PACKAGES, how_to_install
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup


class Loaded(NamedTuple):
    """Every agent in a target's module by name, and the ones that the target itself means."""

    target: str
    agents: dict[str, object]
    meant: dict[str, object]
    tool_groups: list[ToolGroup]
    own: dict[str, object]
    provides: Mapping[Any, Any]

    def to_serve(self) -> list[object]:
        """The agents, less those whose exports the target didn't ask for, such as by an import."""
        started = {declaration_of(c) for agent in self.own.values() for c in descendants(agent)}

        def is_needed_instance(agent: object) -> bool:
            return not isinstance(agent, type | Agent) and declaration_of(agent) in started

        return [
            agent
            for name, agent in self.agents.items()
            if name in self.own or is_needed_instance(agent) or not _exports(agent)
        ]

    def platform(self, models: list[str] | None, store: str = MEMORY) -> Platform:
        """A platform with the module's agents, tool groups and services, and `--model`."""
        agents = self.agents.values()
        roles = read_roles(models, agents)
        return Platform(
            agents=agents,
            models=roles,
            tool_groups=self.tool_groups,
            provides=self.provides,
            store=store,
        )

    def one(self, goal: str | None) -> object:
        """The agent to run: the only one that is meant, or the one that has the goal."""
        if goal and goal.partition(".")[0] in self.agents and "." in goal:
            return owner_of(self.agents, goal)
        if len(self.meant) == 1:
            return next(iter(self.meant.values()))
        if goal:
            return owner_of(self.meant, goal)
        lines = [f"{self.target} has several agents. Name one:"]
        for name, agent in self.meant.items():
            goals = ", ".join(blueprint_of(agent).goals.steps) or "none"
            lines.append(f"  {self.target}:{name}  (goals: {goals})")
        raise GoalwardError("\n".join(lines))


def load(target: str) -> Loaded:
    """Import a target. With no agent named, it means those that no other agent in it starts."""
    if offered := _offered_by_a_plugin(target):
        only = {target: offered}
        return Loaded(target, only, only, [], only, {})
    source, _, wanted = target.rpartition(":")
    # A colon may also follow a drive's letter, or be part of a path.
    if not source or wanted.endswith(".py") or "/" in wanted or "\\" in wanted:
        source, wanted = target, ""
    module = _import(source)
    found = {name: value for name, value in vars(module).items() if can_run(value)}
    # An instance comes after its class, and stands in for it.
    agents = {declaration_of(value).name: value for value in found.values()}
    if not agents:
        raise NotFound(f"{source} has no agent. Put @agent on a class, or make an Agent(…).")
    groups = [value for value in vars(module).values() if isinstance(value, ToolGroup)]
    provides = vars(module).get("provides")
    provides = provides if isinstance(provides, Mapping) else {}
    if wanted:
        if wanted not in agents | found:
            raise NotFound(f"{source} has no agent named {wanted}. {suggest(wanted, agents)}")
        chosen = (found | agents)[wanted]
        name = declaration_of(chosen).name
        only = {name: chosen}
        return Loaded(target, agents | only, only, groups, only, provides)
    own = {name: a for name, a in agents.items() if _is_defined_in(a, module)} or agents
    started = {declaration_of(child).name for agent in own.values() for child in children(agent)}
    meant = {name: agent for name, agent in own.items() if name not in started}
    return Loaded(source, agents, meant or own, groups, own, provides)


def _exports(agent: object) -> bool:
    marks = map(step_mark, declaration_of(agent).functions)
    return any(mark and mark.options.export for mark in marks)


def _offered_by_a_plugin(name: str) -> object | None:
    if ":" in name or name.endswith(".py"):
        return None
    registry = Registry(Settings())
    found: object = registry.find("agent", name) if name in registry.names("agent") else None
    return found


def _is_defined_in(agent: object, module: ModuleType) -> bool:
    return not isinstance(agent, type) or agent.__module__ == module.__name__


def _import(source: str) -> ModuleType:
    path = Path(source)
    is_file = path.suffix == ".py" or not all(part.isidentifier() for part in source.split("."))
    if is_file and not path.is_file():
        near = suggest(path.name, (p.name for p in path.parent.glob("*.py")))
        raise NotFound(f"There is no file {source}. {near}".removesuffix(" There are none."))
    sys.path.insert(0, str(path.resolve().parent if is_file else Path.cwd()))
    try:
        return _import_file(path) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise NotFound(
                f"There is no module {source}. A target is file.py, file.py:Agent or module:Agent."
            ) from None
        missing = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
        if folder := PACKAGES.get(missing.replace("_", "-")):
            raise GoalwardError(f"{source} imports {missing}. {how_to_install(folder)}") from None
        is_relative = is_file and "attempted relative import" in str(error)
        cure = " Name it as a module instead: package.module:Agent." * is_relative
        raise GoalwardError(f"{source} can't be loaded. {located(error)}{cure}") from None


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    if (known := sys.modules.get(name)) and getattr(known, "__file__", None) == str(path.resolve()):
        return known
    if name in sys.modules or name in sys.stdlib_module_names:
        name = f"goalward_target_{name}"
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None or spec.loader is None:
        raise GoalwardError("It is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
