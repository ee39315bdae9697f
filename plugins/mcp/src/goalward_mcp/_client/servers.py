"""The servers that are configured, and the connections to them."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from goalward import GoalwardError, NotFound, Settings
from goalward_mcp._client.config import AnyTable, McpSettings, ServerConfig, checked
from goalward_mcp._client.host_file import read_servers
from goalward_mcp._client.variables import Expanded

if TYPE_CHECKING:
    from goalward_mcp._client.listing import ToolList

_FILE = ".mcp.json"
_OTHER_HOSTS_TABLES = ("mcp_servers", "mcpServers")

# The options that `mcp_group` has been given in this process, for `goalward login` to find.
DECLARED: dict[str, dict[str, Any]] = {}


class Servers:
    """Servers' `entries` by name. The groups that have one in common share a connection to it.

    `fault` says why the `file` of further servers couldn't be read.
    """

    def __init__(self, entries: Mapping[str, Any], token_folder: str | None) -> None:
        self.entries, self._token_folder = dict(entries), token_folder
        self.file, self.fault = Path(_FILE), ""
        self._open: dict[str, ToolList] = {}
        self._users = Counter[str]()

    @classmethod
    def in_settings(cls, settings: Settings) -> Self:
        """The servers of the settings and the `.mcp.json`."""
        section = settings.section("mcp", McpSettings)
        for table in _OTHER_HOSTS_TABLES:
            for name in settings.section(table, AnyTable).model_extra or ():
                raise GoalwardError(
                    f"[{table}.{name}] is not read. Write it as [mcp.servers.{name}]."
                )
        servers = cls({}, section.token_folder)
        servers.file = Path(section.file or _FILE).expanduser()
        try:
            if section.file or (section.file is None and _is_there(servers.file)):
                servers.entries = read_servers(servers.file)
        except GoalwardError as error:
            servers.fault = f"{error} Until then, its MCP servers are left out."
        for name, own in section.servers.items():
            is_whole = bool(own.keys() & {"command", "url"})
            servers.entries[name] = own if is_whole else _merged(servers.entries.get(name), own)
        return servers

    @asynccontextmanager
    async def tool_list(self, name: str) -> AsyncIterator["ToolList"]:
        """A server's list of tools, with its connection."""
        if name not in self._open:
            if name not in self.entries:
                raise GoalwardError(self._say_unknown(name, self.entries))
            server = self._expanded(name, self.entries[name])
            from goalward_mcp._client.connection import Connection
            from goalward_mcp._client.listing import ToolList

            self._open[name] = ToolList(Connection(server))
        self._users[name] += 1
        try:
            yield self._open[name]
        finally:
            self._users[name] -= 1
            if not self._users[name]:
                await self._open.pop(name).aclose()

    def to_sign_in_to(self, name: str) -> Expanded:
        """The server with some name, here or in `mcp_group`, or else with that URL."""
        known = DECLARED | self.entries
        if name in known:
            return self._expanded(name, known[name])
        if "://" in name:
            return self._expanded(name, {"url": name})
        raise NotFound(
            f"{self._say_unknown(name, known)} For one that your code defines, add --target with "
            "its file, or give its URL."
        )

    def _expanded(self, name: str, entry: object) -> Expanded:
        config = checked(ServerConfig, entry, f"The MCP server {name}")
        if config.disabled:
            raise GoalwardError(f"The MCP server {name} is marked as disabled.")
        return Expanded(name, config, self._token_folder)

    def _say_unknown(self, name: str, known: Mapping[str, Any]) -> str:
        listed = f"The servers are: {', '.join(known) or 'none'}."
        return f"There is no MCP server {name}. {self.fault or listed}"


def _merged(base: object, own: Any) -> Any:
    """A file's entry with a table's options. `oauth` is merged too, key by key."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return (
        base | own | ({"oauth": _merged(base.get("oauth"), own["oauth"])} if "oauth" in own else {})
    )


def _is_there(path: Path) -> bool:
    """Windows hides the ending that its editors add."""
    if not path.exists() and Path(f"{path}.txt").exists():
        raise GoalwardError(f"{path}.txt is not read. Rename it to {path}.")
    return path.exists()
