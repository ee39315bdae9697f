"""Signs a person in to a server through their browser, and out again."""

import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace

from mcp.client.oauth import (
    Discovery,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    StepContext,
    authorize_in_browser,
)

from goalward import GoalwardError
from goalward.commands import say
from goalward_mcp._client.connection import Connection, McpError
from goalward_mcp._client.listing import ToolList
from goalward_mcp._client.sign_in import SignIn
from goalward_mcp._client.variables import Expanded

_WAIT_MINUTES = 5


async def log_in(server: Expanded, scopes: list[str], *, opens_browser: bool) -> str:
    """Sign in, check that the server accepts that, and say how it went."""
    oauth = server.config.oauth
    if oauth and oauth.is_service:
        if scopes:
            raise GoalwardError(f"A service's scopes go under [mcp.servers.{server.name}.oauth].")
        await _list_tools(Connection(server))
        return f"{server.name} accepts its client credentials, and needs no login."

    async def open_url(local_url: str) -> None:
        # Other users can read a browser's command line, so it gets a loopback URL that redirects.
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[local_url], daemon=True).start()

    sign_in = _sign_in(server, _Steps(oauth.client_id if oauth else None, scopes))
    # Some servers say where to sign in only when they refuse a request.
    trial = Connection(server)
    with suppress(McpError):
        await _list_tools(trial)
    with _explained(sign_in):
        challenge = trial.sign_in.challenge if trial.sign_in else None
        seconds = _WAIT_MINUTES * 60
        await authorize_in_browser(sign_in.auth, challenge, open_url=open_url, timeout=seconds)
        granted = (await sign_in.auth.status()).scopes
    if refused := [scope for scope in scopes if scope not in granted]:
        raise GoalwardError(
            f"You are signed in to {server.name}, but were not granted: {' '.join(refused)}. "
            "Ask whoever runs its issuer to allow that."
        )
    await _check_that_it_works(server, granted)
    return f"Signed in to {server.name}." + f" Scopes: {' '.join(granted)}" * bool(granted)


async def log_out(server: Expanded) -> str:
    """Delete a person's tokens, have their issuer revoke them, and say how it went."""
    sign_in = _sign_in(server)
    with _explained(sign_in):
        if await sign_in.auth.get_tokens() is None:
            return f"You are not signed in to {server.name}."
        is_revoked = await sign_in.auth.delete_tokens()
    rest = "" if is_revoked else " Its issuer didn't revoke the deleted tokens. Do that there."
    return f"Signed out of {server.name}.{rest}"


class _Steps(OAuthSteps):
    """The SDK's steps, with the command's scopes, and word to the person of where they go."""

    def __init__(self, client_id: str | None, scopes: list[str]) -> None:
        self._client_id, self._scopes = client_id, scopes

    async def select_scopes(self, ctx: StepContext, discovery: Discovery, /) -> list[str]:
        return await super().select_scopes(replace(ctx, additional_scopes=self._scopes), discovery)

    async def get_client(
        self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /
    ) -> RegisteredClient:
        # Other hosts' files name no issuer. An id with no secret gives nothing away.
        if self._client_id and not ctx.settings.client:
            issuer = discovery.authorization_server.issuer
            return RegisteredClient(issuer=issuer, client_id=self._client_id)
        return await super().get_client(ctx, discovery, scopes)

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        say(f"Sign in at {discovery.authorization_server.issuer} within {_WAIT_MINUTES} minutes:")
        say(pending.url)
        return pending


def _sign_in(server: Expanded, steps: OAuthSteps | None = None) -> SignIn:
    if not server.config.uses_oauth:
        way = "is a command" if server.config.command else "has its own credentials in the settings"
        raise GoalwardError(f"The MCP server {server.name} {way}, so it takes no sign-in.")
    return SignIn(server, steps)


@contextmanager
def _explained(sign_in: SignIn) -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        raise GoalwardError(sign_in.explain(error)) from None


async def _check_that_it_works(server: Expanded, granted: Sequence[str]) -> None:
    connection = Connection(server)
    try:
        await _list_tools(connection)
    except McpError as error:
        why, asked = str(error), connection.sign_in and connection.sign_in.challenge
        if asked and asked.insufficient_scope and set(asked.scopes) <= set(granted):
            # To sign in again would only go round in circles.
            why = "It asks for scopes that the token already has. Tell whoever runs it."
        raise GoalwardError(f"You are signed in, but {server.name} can't be used. {why}") from None


async def _list_tools(connection: Connection) -> None:
    async with aclosing(ToolList(connection)) as tools:
        await tools.read()
