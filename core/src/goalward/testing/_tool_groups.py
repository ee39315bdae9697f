"""The contract of a tool group."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from goalward._declarations.codec import MAX_BYTES, adapter, describe
from goalward._declarations.errors import GoalwardError, suggest
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.groups import OpenGroups, ToolGroup
from goalward._tools.results import for_code
from goalward._tools.tool import Tool
from goalward._tools.toolbox import toolbox
from goalward.testing._contract import Clause, Contract

_OPENS = Clause(
    "It opens, and has tools.",
    "Give ToolGroup a list of tools, or a function that returns an async context manager of one.",
)
_REOPENS = Clause(
    "It works again after closing.",
    "Make its client inside the context manager, since each platform opens it afresh.",
)
_CLOSES = Clause(
    "It closes cleanly.",
    "On leaving the context manager, close its client and await its tasks, without raising.",
)
_ENDS = Clause("Opening, calling and closing all end.", "Give its client a timeout.")
_NAMED = Clause(
    "A model sees each tool under its own name.",
    "Use distinct names of up to 64 ASCII letters, digits, _ and -, with @tool(name=…) if need be.",
)
_DESCRIBED = Clause(
    "A model can tell what each tool does and takes.",
    "Give the group a description=, each tool a docstring, and each parameter a type.",
)
_ANSWERS = Clause(
    "Each sample call gives JSON that fits the tool's return type.",
    "Return plain data or a pydantic model, of the type that the tool declares.",
)


def check_tool_group(
    group: str | ToolGroup,
    calls: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
    timeout: float = 30,
) -> dict[str, Any]:
    """Assert that a tool group, or the installed one of a name, keeps the tool group contract.

    `calls` maps tools' names to sample arguments. The group is opened twice, and the calls are
    really made each time, in order. It returns the results of the first time, by name. `settings`
    is shaped like `goalward.toml`.
    """
    __tracebackhide__ = True
    read = Settings(settings)
    found = Registry(read, plugins).find("tool group", group) if isinstance(group, str) else group
    if not isinstance(found, ToolGroup):
        raise GoalwardError(f"{group!r:.60} is not a tool group. Pass a ToolGroup, or its name.")
    with Contract(f"The tool group {found.name}", timeout, _ENDS) as contract:
        first, second = _Session(found, calls or {}), _Session(found, calls or {})
        contract.wait(first.conduct(), "its first use")
        for clause, case in first.breaches:
            contract.breach(clause, read.redact(case))
        if not first.breaches:
            contract.wait(second.conduct(), "its second use")
        for _, case in second.breaches:
            contract.breach(_REOPENS, read.redact(case))
    return first.results


class _Session:
    """One opening and closing of a group, as a platform would do it."""

    def __init__(self, group: ToolGroup, calls: Mapping[str, Mapping[str, Any]]) -> None:
        self._group, self._calls = group, calls
        self.breaches: list[tuple[Clause, str]] = []
        self.results: dict[str, Any] = {}

    async def conduct(self) -> None:
        groups, tasks_before = OpenGroups(lambda _: self._group), asyncio.all_tasks()
        try:
            await self._use(groups)
        finally:
            for error in (await groups.close()).values():
                self.breaches.append((_CLOSES, f"it raised {type(error).__name__}: {error}"))
        if left := asyncio.all_tasks() - tasks_before:
            # A task that was just cancelled needs a moment to end.
            _, running = await asyncio.wait(left, timeout=0.1)
            self.breaches += [(_CLOSES, "it left a task running") for _ in running]

    async def _use(self, groups: OpenGroups) -> None:
        try:
            tools = await groups.tools(self._group.name)
        except GoalwardError as error:
            self.breaches.append((_OPENS, str(error)))
            return
        self.breaches += _faults_of_form(self._group, tools)
        named = {tool.name: tool for tool in tools}
        for name, arguments in self._calls.items():
            if name not in named:
                self.breaches.append((_ANSWERS, f"there is no tool {name}. {suggest(name, named)}"))
            elif fault := await self._fault_of_call(named[name], dict(arguments)):
                self.breaches.append((_ANSWERS, f"{name} {fault}"))

    async def _fault_of_call(self, tool: Tool, arguments: dict[str, Any]) -> str | None:
        try:
            result = for_code(await tool.prepare(arguments)())
        except Exception as error:
            return f"raised {type(error).__name__}: {error}"
        try:
            data = to_json(result)
            self.results[tool.name] = adapter(tool.returns).validate_json(data)
        except ValidationError as error:
            return f"returned a value of another type: {describe(error)}"
        except Exception:
            return f"returned a {type(result).__name__}, which is not JSON"
        return f"returned over {MAX_BYTES >> 20} MiB" if len(data) > MAX_BYTES else None


def _faults_of_form(group: ToolGroup, tools: list[Tool]) -> Iterator[tuple[Clause, str]]:
    if not tools:
        yield _OPENS, "it has no tools"
    if not group.description.strip():
        yield _DESCRIBED, "the group has no description"
    counts = Counter(tool.name for tool in tools)
    for shown, tool in toolbox(tools, None).items():
        if counts[tool.name] > 1:
            yield _NAMED, f"{counts[tool.name]} tools are named {tool.name}"
        elif shown != tool.name:
            yield _NAMED, f"{tool.name} would be shown as {shown}"
        if not tool.description.strip():
            yield _DESCRIBED, f"{tool.name} has no docstring"
        for parameter, schema in tool.schema.get("properties", {}).items():
            if not schema.keys() - {"title", "default", "description"}:
                yield _DESCRIBED, f"the parameter {parameter} of {tool.name} has no type"
