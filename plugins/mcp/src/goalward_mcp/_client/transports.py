"""Opens the streams to a server, and keeps what would explain a failure."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.oauth import Challenge, OAuthError
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCResponse

from goalward import GoalwardError
from goalward_mcp._client.sizes import LARGEST_MESSAGE, limit_body, limited_lines
from goalward_mcp._client.variables import Expanded

_STDERR_KEPT, _STDERR_SHOWN = 1 << 16, 2000


class Transport:
    """One process, or one HTTP session."""

    def __init__(self, server: Expanded, auth: httpx2.Auth | None) -> None:
        self._server, self._auth, config = server, auth, server.config
        ends_in_sse = config.url.partition("?")[0].rstrip("/").endswith("/sse")
        self.kind = config.type or ("stdio" if config.command else "sse" if ends_in_sse else "http")
        self.status: int | None = None
        self.has_overflowed = False
        self._stderr = b""
        self._reader: threading.Thread | None = None

    @asynccontextmanager
    async def streams(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        """The streams to read and write. `on_end` is called when the server closes its side."""
        async with AsyncExitStack() as stack:
            read, write = await self._open(stack)
            send, receive = anyio.create_memory_object_stream[Any]()

            async def relay() -> None:
                with send, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for message in read:
                        await send.send(_with_result_type(message))
                    on_end()

            with receive:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(relay)
                    yield receive, write
                    tasks.cancel_scope.cancel()

    async def evidence(self) -> str:
        """A sentence on the server's last HTTP refusal or the end of its stderr, if any."""
        if self.status:
            cure = " Check its headers." if self.status in (401, 403) else ""
            return f" It answered with HTTP {self.status}.{cure}"
        if self._reader:
            await asyncio.to_thread(self._reader.join, 0.2)
        # Secrets go before the cut, which might otherwise leave half of one.
        text = self._server.without_settings(self._stderr.decode(errors="replace")).strip()
        return f" Its stderr ends:\n{text[-_STDERR_SHOWN:]}" if text else ""

    async def _open(self, stack: AsyncExitStack) -> Any:
        config = self._server.config
        if self.kind == "stdio":
            return await self._spawn(stack)
        if self.kind == "sse":
            return await stack.enter_async_context(
                sse_client(
                    config.url,
                    httpx_client_factory=self._http_client,
                    max_sse_event_size=LARGEST_MESSAGE,
                )
            )
        return await stack.enter_async_context(
            streamable_http_client(
                config.url,
                http_client=await stack.enter_async_context(self._http_client()),
                max_sse_event_size=LARGEST_MESSAGE,
                keep_open_on_network_error=True,
            )
        )

    def _http_client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        async def hide_token(request: httpx2.Request) -> None:
            self._server.hide(request.headers.get("authorization", "").removeprefix("Bearer "))

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST" or self.kind == "sse":
                self.status = response.status_code if response.is_error else None
            limit_body(response, self._overflow)
            challenge = None if self._auth else Challenge.from_response(response, config.url)
            if challenge and challenge.insufficient_scope:
                # Only this kind of error fails one request, and leaves an SSE session working.
                raise OAuthError(f"its token needs the scopes {' '.join(challenge.scopes)}")

        # Requests are bounded one by one, and a stream may rightly be silent for long.
        config = self._server.config
        return httpx2.AsyncClient(
            headers=config.headers,
            auth=self._auth,
            timeout=httpx2.Timeout(config.connect_timeout, read=None, pool=None),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            event_hooks={"request": [hide_token] if self._auth else [], "response": [note]},
        )

    async def _spawn(self, stack: AsyncExitStack) -> Any:
        config = self._server.config
        parameters = StdioServerParameters(
            command=config.command,
            args=config.args,
            env=config.env,
            cwd=_folder(config.cwd),
            encoding=limited_lines(self._overflow),
        )
        ours, theirs = os.pipe()
        self._reader = threading.Thread(target=self._keep_stderr, args=[ours], daemon=True)
        self._reader.start()
        with os.fdopen(theirs, "w") as errlog:
            try:
                return await stack.enter_async_context(stdio_client(parameters, errlog))
            except FileNotFoundError:
                cure = " Its arguments go in args." if " " in config.command else ""
                raise GoalwardError(
                    f"the command {config.command} was not found. Install it, or give its full "
                    f"path.{cure}"
                ) from None

    def _overflow(self) -> None:
        self.has_overflowed = True

    def _keep_stderr(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_STDERR_KEPT):
                self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]


def _with_result_type(received: Any) -> Any:
    """A tool's result with no `resultType` is complete. The SDK would refuse it."""
    match received:
        case SessionMessage(message=JSONRPCResponse(result={"content": _} as result)):
            result.setdefault("resultType", "complete")
    return received


def _folder(cwd: str | None) -> Path | None:
    if cwd and not Path(cwd).expanduser().is_dir():
        raise GoalwardError(f"its cwd, {cwd}, is not a folder")
    return Path(cwd).expanduser() if cwd else None
