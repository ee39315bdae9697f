"""Makes a tool group of each server, and of each group of servers."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, NoReturn, TypeAlias

from goalward import GoalwardError, Settings, ToolGroup
from goalward_mcp._client.config import GroupConfig, McpSettings, ServerConfig, checked
from goalward_mcp._client.servers import DECLARED, Servers

_Lister: TypeAlias = Callable[[], Awaitable[list[object]]]


def mcp_group(name: str, **server: Any) -> ToolGroup:
    """A tool group of one MCP server's tools. The options are those of `[mcp.servers.NAME]`."""
    config = checked(ServerConfig, server, f"The MCP server {name}")
    DECLARED[name] = server

    def open_group() -> AbstractAsyncContextManager[_Lister]:
        # These are the settings that `goalward login` reads.
        folder = Settings().section("mcp", McpSettings).token_folder if config.uses_oauth else None
        return _opened(GroupConfig(servers=[name]), Servers({name: server}, folder))

    return ToolGroup(name, open_group, config.description or _description([name]))


def tool_groups(settings: Settings) -> list[ToolGroup]:
    """The groups in the settings and the `.mcp.json`. A faulty one says why when it is opened."""
    section, servers = settings.section("mcp", McpSettings), Servers.in_settings(settings)
    groups: dict[str, ToolGroup] = {}
    if servers.fault:
        # The names in the file are unknown, so the file's own name stands for them.
        logging.getLogger("goalward.mcp").warning("%s", servers.fault)
        groups[servers.file.name] = ToolGroup(servers.file.name, partial(_refuse, servers.fault))
    wanted = {name: {"servers": [name]} for name in servers.entries} | section.groups
    for name, entry in wanted.items():
        written = section.groups.get(name, servers.entries.get(name))
        description = written.get("description") if isinstance(written, dict) else None
        description = description or _description(entry.get("servers"))
        groups[name] = ToolGroup(name, _opener(name, entry, servers), str(description))
    return list(groups.values())


def _opener(
    name: str, entry: object, servers: Servers
) -> Callable[[], AbstractAsyncContextManager[_Lister]]:
    return lambda: _opened(checked(GroupConfig, entry, f"[mcp.groups.{name}]"), servers)


@asynccontextmanager
async def _opened(group: GroupConfig, servers: Servers) -> AsyncIterator[_Lister]:
    async with AsyncExitStack() as stack:
        lists = [
            await stack.enter_async_context(servers.tool_list(name))
            for name in dict.fromkeys(group.servers)
        ]
        from goalward_mcp._client.catalogue import Catalogue

        yield Catalogue(group, lists).tools


def _refuse(reason: str) -> NoReturn:
    raise GoalwardError(reason)


def _description(servers: object) -> str:
    names = ", ".join(map(str, servers)) if isinstance(servers, list) else ""
    return f"The tools of the MCP server{'s' * (', ' in names)} {names}"
