"""Named sets of tools, opened on first use and closed with the platform."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import Context
from dataclasses import dataclass

from goalward._declarations.errors import DefinitionError, GoalwardError, Missing, text_of
from goalward._tools.threads import is_own_cancellation
from goalward._tools.tool import Tool, tools_of


@dataclass(frozen=True, eq=False)
class ToolGroup:
    """Tools that actions ask for by name, in `tool_groups`.

    `tools` is a list, or a function that returns an async context manager of one. That is entered
    on first use and left when the platform closes, in one task. If it raises, the actions that
    need the group are left out, with that reason.
    """

    name: str
    tools: Iterable[object] | Callable[[], AbstractAsyncContextManager[Iterable[object]]]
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

    async def tools(self, name: str) -> list[Tool]:
        """A group's tools. One that failed to open is tried afresh on its next use."""
        if name not in self._opened:
            group, opened = self._find(name), asyncio.get_running_loop().create_future()
            self._opened[name] = opened
            self._keepers[name] = asyncio.create_task(self._keep(group, opened), context=Context())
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
                opened.set_result([tool for item in found for tool in tools_of(item, group.name)])
                await self._closing.wait()
        except BaseException as error:
            if opened.done() or is_own_cancellation(error):
                raise
            opened.set_result(_reason(error))
        finally:
            opened.cancel()
            del self._opened[group.name]


def _reason(error: BaseException) -> str:
    # A task group's own message says only how many errors it holds.
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(_reason, error.exceptions))
    text = text_of(error)
    return text if isinstance(error, GoalwardError) else f"{type(error).__name__}: {text}"
