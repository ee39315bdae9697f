"""A connection to one server: made on first use, shared, and made again once it is lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, TypeAlias

import anyio
import mcp_types as types
from mcp import Client, ClientSession, MCPError
from mcp.client.oauth import OAuthError

from goalward import GoalwardError
from goalward_mcp._client.sign_in import SignIn, oauth_error_in
from goalward_mcp._client.sizes import TOO_LARGE
from goalward_mcp._client.task_protocol import TasksExtension
from goalward_mcp._client.transports import Transport
from goalward_mcp._client.variables import Expanded
from goalward_mcp._protocol import on_the_wire

Asker: TypeAlias = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]

_CLOSING_SECONDS = 10
_LISTEN_AGAIN_SECONDS = 30


class McpError(GoalwardError):
    """A server failed, or a tool of its reported an error."""


class ConnectionLost(McpError):
    """A request may or may not have reached the server."""


class Connection:
    """No request is sent twice from here, since the first may have had its effect."""

    def __init__(self, server: Expanded) -> None:
        self.server = server
        self.sign_in = SignIn(server) if server.config.uses_oauth else None
        self._links: list[_Link] = []
        self._turn = nullcontext() if server.config.concurrent else asyncio.Lock()
        self._changes = 0

    @property
    def is_open(self) -> bool:
        """Whether it has a session, as far as it knows."""
        return any(link.ready.done() and not link.is_lost for link in self._links)

    @property
    def is_subscribed(self) -> bool:
        """Whether a server of the 2026 protocol has agreed to say when its tools change."""
        return any(link.is_subscribed and not link.is_lost for link in self._links)

    async def revision(self) -> object:
        """A value that differs after anything that may have changed the server's tools."""
        return self._changes, self.sign_in and await self.sign_in.current_token()

    def _note_change(self) -> None:
        self._changes += 1

    @asynccontextmanager
    async def session(self, what: str, asker: Asker | None = None) -> AsyncIterator[ClientSession]:
        """The session, for one request. `asker` answers what an older server asks meanwhile."""
        async with self._turn:
            if not self._links or self._links[-1].is_lost:
                self._links = [link for link in self._links if not link.owner.done()]
                self._links.append(_Link(self.server, self.sign_in, self._note_change))
            link = self._links[-1]
            with _Request(link, asker):
                session = await asyncio.shield(link.ready)
                if isinstance(session, str):
                    raise ConnectionLost(session)
                try:
                    yield session
                except GoalwardError:
                    raise
                except Exception as error:
                    self._note_change()  # The cause may be a tool that is gone.
                    raise await self._explained(link, what, error) from None

    async def close(self) -> None:
        """End the session, and the server's process if it has one."""
        for link in self._links:
            link.close()
        await asyncio.gather(*(link.owner for link in self._links))

    async def _explained(self, link: "_Link", what: str, error: Exception) -> McpError:
        server, code = self.server, error.code if isinstance(error, MCPError) else None
        label = f"The MCP server {server.name}"
        if self.sign_in and isinstance(error, OAuthError):
            return McpError(self.sign_in.explain(error))
        if code == types.REQUEST_TIMEOUT:
            return McpError(
                f"{label} didn't answer {what} within {server.config.timeout:g} s. "
                "Raise its timeout if it needs longer."
            )
        # An older HTTP server answers 404 for a session that it has forgotten.
        if code == types.CONNECTION_CLOSED or link.transport.status == 404:
            link.is_lost = True
            if link.transport.has_overflowed:
                return McpError(
                    f"{label} sent {TOO_LARGE} during {what}, which may have taken effect. "
                    "Ask it for less."
                )
            return ConnectionLost(
                f"{label} went away during {what}, which may or may not have taken effect."
                f"{await link.transport.evidence()}"
            )
        evidence = await link.transport.evidence() if link.transport.status else ""
        return McpError(f"{label} failed at {what}: {_cause(server, error)}.{evidence}{link.hint}")


class _Request:
    """A request under way, and the questions that the server has put on its account."""

    def __init__(self, link: "_Link", asker: Asker | None) -> None:
        self._link, self.asker = link, asker
        self.questions: list[asyncio.Future[dict[str, Any]]] = []

    def __enter__(self) -> None:
        self._link.requests.append(self)

    def __exit__(self, *_: object) -> None:
        self._link.requests.remove(self)
        for question in self.questions:
            question.cancel()
        if self._link.is_lost:
            self._link.lose()


class _Link:
    """One session. The SDK must be entered and left in one task, so it has a task of its own."""

    def __init__(
        self, server: Expanded, sign_in: SignIn | None, on_change: Callable[[], None]
    ) -> None:
        self._server, self._sign_in, self._on_change = server, sign_in, on_change
        self.transport = Transport(server, sign_in.auth if sign_in else None)
        self.ready: asyncio.Future[ClientSession | str] = asyncio.Future()
        self.requests: list[_Request] = []
        self.is_lost = self.is_subscribed = False
        self.hint = ""
        self._closing = asyncio.Event()
        self._limit: asyncio.Timeout | None = None
        self.owner = asyncio.create_task(self._own())

    def lose(self) -> None:
        """Take no more requests, and close once those under way have ended."""
        self._mark_lost()
        if not self.requests and self.ready.done():
            self.close()

    def close(self) -> None:
        if not self._closing.is_set() and self._limit and not self._limit.expired():
            grace = _CLOSING_SECONDS if self.ready.done() else 0
            self._limit.reschedule(asyncio.get_running_loop().time() + grace)
        self._closing.set()

    def _mark_lost(self) -> None:
        if not self.is_lost:
            self._on_change()
        self.is_lost = True

    async def _own(self) -> None:
        config, problem = self._server.config, "it was closed"
        try:
            if not self._closing.is_set():
                async with asyncio.timeout(config.connect_timeout) as self._limit:
                    await self._hold(self._limit)
        except TimeoutError:
            problem = f"it didn't answer within its connect_timeout of {config.connect_timeout:g} s"
        except Exception as error:
            # Once it is open, each request under way reports the failure for itself.
            problem = _cause(self._server, error)
            if self.transport.has_overflowed:
                problem = f"it sent {TOO_LARGE}"
            elif self._sign_in and (refusal := oauth_error_in(error)) and not self.ready.done():
                self.ready.set_result(self._sign_in.explain(refusal))
        finally:
            self._limit = None
            self._mark_lost()
            if not self.ready.done():
                verb = "start" if config.command else "connect"
                evidence = await self.transport.evidence()
                self.ready.set_result(
                    f"The MCP server {self._server.name} didn't {verb}: {problem}.{evidence}"
                )

    async def _hold(self, limit: asyncio.Timeout) -> None:
        config = self._server.config
        async with Client(
            self.transport.streams(self.lose),
            mode="legacy" if self.transport.kind == "sse" else config.protocol,
            elicitation_callback=self._elicit,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            message_handler=self._hear,
            extensions=[TasksExtension()],
            read_timeout_seconds=config.timeout,
            cache=None,
        ) as client:
            limit.reschedule(None)
            self.ready.set_result(client.session)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._subscribe, client)
                await self._closing.wait()
                tasks.cancel_scope.cancel()

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()

    async def _subscribe(self, client: Client) -> None:
        """Ask to be told of changed tools, as an older server does unasked."""
        tools = client.server_capabilities.tools
        while client.session.discover_result and tools and tools.list_changed:
            # With no subscription, the list is still read again when it expires.
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    self.is_subscribed = bool(changes.honored.tools_list_changed)
                    self._on_change()
                    async for _ in changes:
                        self._on_change()
            self.is_subscribed = False
            self._on_change()
            await asyncio.sleep(_LISTEN_AGAIN_SECONDS)

    async def _elicit(
        self, context: Any, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        """An older server doesn't say which call a question is for, and a guess could leak it."""
        calls = [request for request in self.requests if request.asker]
        if len(calls) != 1 or calls[0].asker is None:
            self.hint = (
                " It has asked a question that can't be matched to one call. Set concurrent = "
                "false for it."
            )
            return _refusal("The client can't tell which of its calls this question is for")
        asked = on_the_wire(params)
        question = asyncio.ensure_future(
            calls[0].asker({"method": "elicitation/create", "params": asked})
        )
        calls[0].questions.append(question)
        await asyncio.wait([question])
        if question.cancelled():
            return _refusal("The call has ended, and is made again when there is an answer")
        if error := question.exception():
            return _refusal(str(error))
        return types.ElicitResult.model_validate(question.result())


def _refusal(message: str) -> types.ErrorData:
    return types.ErrorData(code=types.INVALID_REQUEST, message=message)


def _cause(server: Expanded, error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(dict.fromkeys(_cause(server, each) for each in error.exceptions))
    kind = (
        ""
        if isinstance(error, GoalwardError | MCPError | OAuthError)
        else f"{type(error).__name__}: "
    )
    return server.without_settings(f"{kind}{error}").rstrip(". ")
