"""OAuth for one server: the SDK's client, set up from our settings, and its errors in our words."""

import shlex
from dataclasses import replace

from mcp.client.auth.extensions.client_credentials import SignedJWTParameters
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    client_credentials,
)

from goalward import GoalwardError
from goalward_mcp._client.config import OAuthConfig
from goalward_mcp._client.token_store import BadTokenFolder, TokenStore
from goalward_mcp._client.variables import Expanded

# By the SDK's `reason`. Its own advice names its Python classes, which our users never see.
_CURES = {
    "assertion_provider_failed": "Check private_key and algorithm under {table}",
    "client_rejected": "Check client_id, and its secret or key, under {table}",
    "expired": "Run the command again, and finish in the browser",
    "insecure_server_url": "Use an https URL",
    "issuer_not_listed": "Check issuer under {table}",
    "port_unavailable": "Free that port, or change redirect_uri under {table}",
    "resource_mismatch": "Check the server's url, or set resource under {table}",
    "scope_not_granted": "Check scopes under {table}, and that the issuer allows them",
    "store_failed": "Check that the token folder is writable, and that its file is whole",
    "token_request_refused": "Check the settings under {table}",
}


class SignIn:
    """The tokens for one server. It refreshes them, but never asks a person."""

    def __init__(self, server: Expanded, steps: OAuthSteps | None = None) -> None:
        self._server, url = server, server.config.url
        oauth, store = server.config.oauth or OAuthConfig(), TokenStore(server.token_folder)
        self._table = f"[mcp.servers.{server.name}.oauth]"
        # The server's last demand for a person, which says where to sign in.
        self.challenge: Challenge | None = None
        try:
            self.auth = OAuthApp(
                "Goalward",
                # A service can always get another token, so none is written down.
                store=InMemoryOAuthStore() if oauth.is_service else store,
                client_metadata_url=oauth.client_metadata_url,
                server_settings={url: _settings(oauth)},
                steps=steps,
            ).auth(url, user_id="local")
        except (OAuthError, ValueError) as error:
            raise GoalwardError(
                f"The url or oauth of the MCP server {server.name} is not valid: "
                f"{server.without_settings(str(error).partition('. ')[0])}."
            ) from None

    async def current_token(self) -> str | None:
        """The stored token, unless it can't be used as it is. No server is asked."""
        try:
            tokens = await self.auth.get_tokens()
        except OAuthError:  # The next request meets it too, and reports it.
            return None
        return tokens.access_token if tokens and not tokens.expired else None

    def explain(self, error: OAuthError) -> str:
        """The cause and the cure, without the issuer's own words, which may quote a token."""
        server = self._server
        if isinstance(error, AuthorizationRequiredError):
            self.challenge = error.challenge
            return str(server.without_secrets(self._ask_for_login(error)))
        if isinstance(error, BadTokenFolder):
            return f"The MCP server {server.name} can't be used: {error}"
        cause, cure = str(error).partition(". ")[0], _CURES.get(error.reason)
        if isinstance(error, PreRegistrationRequiredError):
            cause = f"{error.issuer} doesn't let clients register themselves"
            cure = "Register one there, and set its client_id and redirect_uri under {table}"
        elif error.reason == "scope_excluded":
            cause, cure = (
                "this call needs more scopes than the service has",
                "Add to scopes under {table}",
            )
        elif cure is None and isinstance(error, OAuthUnavailableError):
            cure = "Try again later"
        advice = f" {cure.format(table=self._table)}." if cure else ""
        cause = server.without_settings(cause)
        return f"Sign-in to the MCP server {server.name} failed: {cause}.{advice}"

    def _ask_for_login(self, error: AuthorizationRequiredError) -> str:
        name, challenge = self._server.name, error.challenge
        scopes = challenge.scopes if challenge and challenge.insufficient_scope else ()
        # The scopes are the server's words, and a person pastes this into a shell.
        words = ["goalward", "login", name, *(f"--scope={scope}" for scope in scopes)]
        if scopes:
            need = "a sign-in with more scopes"
        else:
            need = "sign-in" if error.reason == "no_tokens" else "a new sign-in"
        headers = " If it takes a key instead, check its headers." * bool(
            self._server.config.headers
        )
        return f"The MCP server {name} needs {need}.{headers} Run: {shlex.join(words)}"


def oauth_error_in(error: BaseException) -> OAuthError | None:
    """The SDK's error about signing in, which may be inside the errors of task groups."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(oauth_error_in, error.exceptions)), None)
    return error if isinstance(error, OAuthError) else None


def _settings(oauth: OAuthConfig) -> ServerSettings:
    settings = ServerSettings(
        client=_client(oauth),
        scopes=oauth.scopes,
        resource=oauth.resource,
        redirect_uri=oauth.redirect_uri,
        allow_fixed_redirect_uri=bool(oauth.redirect_uri),
    )
    if oauth.is_service:
        scopes = oauth.scopes or []
        return replace(settings, grant=client_credentials, issuer=oauth.issuer, scopes=scopes)
    # A person's client is refused if the server no longer lists its issuer.
    return settings if settings.client else replace(settings, issuer=oauth.issuer)


def _client(oauth: OAuthConfig) -> RegisteredClient | None:
    if not (oauth.client_id and oauth.issuer):
        return None
    signer = None
    if oauth.private_key:
        signer = SignedJWTParameters(
            issuer=oauth.client_id,
            subject=oauth.client_id,
            signing_key=oauth.private_key,
            signing_algorithm=oauth.algorithm,
        ).create_assertion_provider()
    return RegisteredClient(
        issuer=oauth.issuer,
        client_id=oauth.client_id,
        client_secret=oauth.client_secret,
        assertion_provider=signer,
    )
