"""Makes a tool group of each server, and of each group of servers."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from goalward import GoalwardError, Settings, ToolGroup
from goalward_mcp._client.config import AnyTable, GroupConfig, McpSettings, ServerConfig, checked
from goalward_mcp._client.host_file import read_servers
from goalward_mcp._client.variables import Expanded

if TYPE_CHECKING:
    from goalward_mcp._client.listing import ToolList

_Lister: TypeAlias = Callable[[], Awaitable[list[object]]]

_FILE = ".mcp.json"
_OTHER_HOSTS_TABLES = ("mcp_servers", "mcpServers")


def mcp_group(name: str, **server: Any) -> ToolGroup:
    """A tool group of one MCP server's tools. The options are those of `[mcp.servers.NAME]`."""
    config = checked(ServerConfig, server, f"The MCP server {name}")

    def open_group() -> AbstractAsyncContextManager[_Lister]:
        return _opened(GroupConfig(servers=[name]), _Servers({name: server}))

    return ToolGroup(name, open_group, config.description or _description([name]))


def tool_groups(settings: Settings) -> list[ToolGroup]:
    """The groups in the settings and the `.mcp.json`. A faulty one says why when it is opened."""
    section = settings.section("mcp", McpSettings)
    for table in _OTHER_HOSTS_TABLES:
        if names := settings.section(table, AnyTable).model_extra:
            name = next(iter(names))
            raise GoalwardError(f"[{table}.{name}] is not read. Write it as [mcp.servers.{name}].")
    entries: dict[str, Any] = {}
    groups: dict[str, ToolGroup] = {}
    path, fault = Path(section.file or _FILE).expanduser(), ""
    try:
        if section.file or (section.file is None and _is_there(path)):
            entries = read_servers(path)
    except GoalwardError as error:
        # The names in the file are unknown, so the file's own name stands for them.
        fault = f"{error} Until then, its MCP servers are left out."
        logging.getLogger("goalward.mcp").warning("%s", fault)
        groups[path.name] = ToolGroup(path.name, partial(_refuse, fault))
    for name, own in section.servers.items():
        adds_options = isinstance(entries.get(name), dict) and not own.keys() & {"command", "url"}
        entries[name] = entries[name] | own if adds_options else own
    servers = _Servers(entries, fault)
    wanted = {name: {"servers": [name]} for name in entries} | section.groups
    for name, entry in wanted.items():
        written = section.groups.get(name, entries.get(name))
        description = written.get("description") if isinstance(written, dict) else None
        description = description or _description(entry.get("servers"))
        groups[name] = ToolGroup(name, _opener(name, entry, servers), str(description))
    return list(groups.values())


def _is_there(path: Path) -> bool:
    """Windows hides the ending that its editors add."""
    if not path.exists() and Path(f"{path}.txt").exists():
        raise GoalwardError(f"{path}.txt is not read. Rename it to {path}.")
    return path.exists()


class _Servers:
    """The groups that have a server in common share one connection to it."""

    def __init__(self, entries: Mapping[str, Any], fault: str = "") -> None:
        self._entries, self._fault = entries, fault
        self._open: dict[str, ToolList] = {}
        self._users = dict.fromkeys(entries, 0)

    @asynccontextmanager
    async def tool_list(self, name: str) -> AsyncIterator["ToolList"]:
        if name not in self._open:
            server = Expanded(name, self._config(name))
            from goalward_mcp._client.connection import Connection
            from goalward_mcp._client.listing import ToolList

            self._open[name] = ToolList(Connection(server))
        self._users[name] += 1
        try:
            yield self._open[name]
        finally:
            self._users[name] -= 1
            if not self._users[name]:
                await self._open.pop(name).close()

    def _config(self, name: str) -> ServerConfig:
        if name not in self._entries:
            known = f"The servers are: {', '.join(self._entries) or 'none'}."
            raise GoalwardError(f"There is no MCP server {name}. {self._fault or known}")
        config = checked(ServerConfig, self._entries[name], f"The MCP server {name}")
        if config.disabled:
            raise GoalwardError(f"The MCP server {name} is marked as disabled.")
        return config


def _opener(
    name: str, entry: object, servers: _Servers
) -> Callable[[], AbstractAsyncContextManager[_Lister]]:
    return lambda: _opened(checked(GroupConfig, entry, f"[mcp.groups.{name}]"), servers)


@asynccontextmanager
async def _opened(group: GroupConfig, servers: _Servers) -> AsyncIterator[_Lister]:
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
