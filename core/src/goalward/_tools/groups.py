"""Named sets of tools, opened on first use and closed with the platform."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import Context
from dataclasses import dataclass
from typing import TypeAlias

from goalward._declarations.errors import DefinitionError, GoalwardError, Missing, text_of
from goalward._tools.threads import is_own_cancellation
from goalward._tools.tool import Tool, tools_of

_Lister: TypeAlias = Callable[[], Awaitable[Iterable[object]]]


@dataclass(frozen=True, eq=False)
class ToolGroup:
    """Tools that actions ask for by name, in `tool_groups`.

    `tools` is a list, or a function that returns an async context manager of one. That is entered
    on first use and left when the platform closes, in one task. If it raises, the actions that
    need the group are left out, with that reason. If the tools can change, it gives an async
    function instead of the list, which is called on each use.
    """

    name: str
    tools: Iterable[object] | Callable[[], AbstractAsyncContextManager[Iterable[object] | _Lister]]
    description: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise DefinitionError('A tool group starts with its name: ToolGroup("name", [tools]).')
        if callable(self.tools):
            return
        if isinstance(self.tools, str) or not isinstance(self.tools, Iterable):
            raise DefinitionError(
                f'The tools of a group go in a list: ToolGroup("{self.name}", [tools]).'
            )
        object.__setattr__(self, "tools", list(self.tools))


class OpenGroups:
    """The tool groups of one platform."""

    def __init__(self, find: Callable[[str], ToolGroup]) -> None:
        self._find = find
        self._opened: dict[str, asyncio.Future[list[Tool] | str]] = {}
        self._keepers: dict[str, asyncio.Task[None]] = {}
        self._closing = asyncio.Event()
        self._listers: dict[str, _Lister] = {}
        self._latest: dict[str, tuple[list[object], list[Tool]]] = {}
        self._is_frozen = False

    def freeze(self) -> None:
        """Keep each group's tools as they were last listed, or as they first will be."""
        self._is_frozen = True

    async def tools(self, name: str) -> list[Tool]:
        """A group's tools. One that failed to open is tried afresh on its next use."""
        if name not in self._opened:
            group, opened = self._find(name), asyncio.get_running_loop().create_future()
            self._opened[name] = opened
            self._keepers[name] = asyncio.create_task(self._keep(group, opened), context=Context())
        if name in self._listers:
            found = await self._relisted(name)
        else:
            found = await asyncio.shield(self._opened[name])
        if isinstance(found, str):
            raise Missing(f"the tool group {name} is unavailable: {found}")
        return found

    async def close(self) -> Mapping[str, BaseException]:
        """Close every group. Gives the errors of those that would not close."""
        self._closing.set()
        for name, opened in self._opened.items():
            if not opened.done():
                self._keepers[name].cancel()
        ends = await asyncio.gather(*self._keepers.values(), return_exceptions=True)
        named = zip(self._keepers, ends, strict=True)
        return {name: end for name, end in named if isinstance(end, Exception)}

    async def _keep(self, group: ToolGroup, opened: asyncio.Future[list[Tool] | str]) -> None:
        try:
            async with (
                group.tools() if callable(group.tools) else nullcontext(group.tools) as found
            ):
                if isinstance(found, Iterable):
                    opened.set_result(self._converted(group.name, found))
                else:
                    opened.set_result(self._converted(group.name, await found()))
                    self._listers[group.name] = found
                await self._closing.wait()
        except BaseException as error:
            if opened.done() or is_own_cancellation(error):
                raise
            opened.set_result(_reason(error))
        finally:
            opened.cancel()
            del self._opened[group.name]
            self._listers.pop(group.name, None)

    async def _relisted(self, name: str) -> list[Tool] | str:
        try:
            # A frozen group is asked too, since it may have become unavailable.
            items = await self._listers[name]()
            return self._latest[name][1] if self._is_frozen else self._converted(name, items)
        except Exception as error:
            return _reason(error)

    def _converted(self, name: str, found: Iterable[object]) -> list[Tool]:
        """Reading signatures is slow, so the same items give the same tools as last time."""
        items, (before, tools) = list(found), self._latest.get(name, ([], []))
        if list(map(id, items)) != list(map(id, before)):
            tools = [tool for item in items for tool in tools_of(item, name)]
        self._latest[name] = items, tools
        return tools


def _reason(error: BaseException) -> str:
    # A task group's own message says only how many errors it holds.
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(_reason, error.exceptions))
    text = text_of(error)
    return text if isinstance(error, GoalwardError) else f"{type(error).__name__}: {text}"
