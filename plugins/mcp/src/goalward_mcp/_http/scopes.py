"""The scopes that an HTTP request needs. A 403 has to be sent before the SDK starts its reply."""

import json
from contextlib import suppress
from typing import Any

from goalward import GoalwardError, Platform
from goalward_mcp._server.run_tools import TOOLS
from goalward_mcp._server.runs import owned_run

_TASK_METHODS = ("tasks/get", "tasks/update", "tasks/cancel")


class Scopes:
    """The scopes of a platform's exported goals. The handlers check them again."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._exports = {export.name: export for export in platform.exports}
        self.all = {scope for export in self._exports.values() for scope in export.scopes}

    async def needed(self, caller: dict[str, Any], body: bytes) -> tuple[str, ...]:
        """Those of the goal that a message calls, or whose run it is about."""
        if self.all.issubset(caller["scopes"]):
            return ()
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):  # The SDK says what is wrong with it.
            return ()
        match message:
            case {"method": "tools/call", "params": {"name": str(name)}} if name in self._exports:
                return self._exports[name].scopes
            case {
                "method": "tools/call",
                "params": {"name": name, "arguments": {"run_id": str(id)}},
            } if any(name == tool.name for tool in TOOLS):
                return await self._of_run(id, caller)
            case {"method": str(method), "params": {"taskId": str(id)}} if method in _TASK_METHODS:
                return await self._of_run(id, caller)
        return ()

    async def _of_run(self, id: str, caller: dict[str, Any]) -> tuple[str, ...]:
        # Another's run gets no challenge, which would show that it exists.
        with suppress(GoalwardError):
            owned = await owned_run(self._platform, self._exports.values(), id, caller)
            return owned.export.scopes
        return ()
