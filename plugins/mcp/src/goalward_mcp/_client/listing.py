"""A server's list of tools, read page by page, and again once it may have changed."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic
from typing import NamedTuple

from mcp import MCPError
from mcp_types import INVALID_PARAMS, ListToolsResult, PaginatedRequestParams, Tool

from goalward_mcp._client.connection import Connection, ConnectionLost, McpError

_MOST_PAGES = 1000
# An older server gives its list no lifetime, and one that keeps no sessions can't tell of a change.
_DEFAULT_SECONDS = 60
# Most servers give a lifetime of 0. One that tells of changes needn't be asked before every call.
_SUBSCRIBED_SECONDS = 1
_LONGEST_MILLISECONDS = 3_600_000


class _Listing(NamedTuple):
    tools: list[Tool]
    expires_at: float


class ToolList:
    """The tools of one connection's server. Those who ask at the same time share a request."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._revision: object = None
        self._latest: asyncio.Task[_Listing] | None = None
        self._under_way: set[asyncio.Task[_Listing]] = set()

    async def read(self) -> list[Tool]:
        """The tools, from the server unless the last list is still good."""
        revision = await self.connection.revision()
        if self._latest is None or revision != self._revision or _is_spent(self._latest):
            self._revision, self._latest = revision, asyncio.create_task(self._fetch())
            self._under_way.add(self._latest)
            self._latest.add_done_callback(self._forget)
        return (await asyncio.shield(self._latest)).tools

    async def aclose(self) -> None:
        """Stop reading, and close the connection."""
        for task in self._under_way:
            task.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)
        await self.connection.close()

    def _forget(self, task: asyncio.Task[_Listing]) -> None:
        self._under_way.discard(task)
        if not task.cancelled():
            task.exception()  # If everyone has stopped waiting, asyncio would log it.

    async def _fetch(self) -> _Listing:
        if self.connection.is_open:
            # The server may have forgotten an idle session, and listing is safe to repeat.
            with suppress(ConnectionLost):
                return await self._pages()
        return await self._pages()

    async def _pages(self) -> _Listing:
        label = f"The MCP server {self.connection.server.name}"
        tools: dict[str, Tool] = {}
        cursor, cursors, expires_at = None, set(), inf
        for _ in range(_MOST_PAGES):
            if (page := await self._page(cursor)) is None:
                break
            has_news = any(listed.name not in tools for listed in page.tools)
            tools |= {listed.name: listed for listed in page.tools}
            expires_at = min(expires_at, monotonic() + self._lifetime(page))
            # An empty cursor is valid. A server that means it as the end starts the list again.
            has_restarted = cursor == "" and not has_news and page.next_cursor in cursors
            if page.next_cursor is None or has_restarted:
                break
            cursor = page.next_cursor
            if cursor and cursor in cursors:
                raise McpError(f"{label} repeats a cursor in its list of tools.")
            cursors.add(cursor)
        else:
            raise McpError(f"{label} lists over {_MOST_PAGES} pages of tools.")
        return _Listing(list(tools.values()), expires_at)

    async def _page(self, cursor: str | None) -> ListToolsResult | None:
        """A page, or `None` if the server refuses an empty cursor that it meant as the end."""
        params = None if cursor is None else PaginatedRequestParams(cursor=cursor)
        async with self.connection.session("tools/list") as session:
            try:
                return await session.list_tools(params=params)
            except MCPError as error:
                if cursor == "" and error.code == INVALID_PARAMS:
                    return None
                raise

    def _lifetime(self, page: ListToolsResult) -> float:
        if "ttl_ms" not in page.model_fields_set:
            return _DEFAULT_SECONDS
        shortest = _SUBSCRIBED_SECONDS if self.connection.is_subscribed else 0
        return max(min(page.ttl_ms, _LONGEST_MILLISECONDS) / 1000, shortest)


def _is_spent(task: asyncio.Task[_Listing]) -> bool:
    """Whether it failed, or its list has expired."""
    if not task.done():
        return False
    return task.cancelled() or bool(task.exception()) or task.result().expires_at <= monotonic()
