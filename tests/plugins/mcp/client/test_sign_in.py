"""OAuth, between our client, our server and an authorization server on loopback."""

import asyncio
import json
import logging
import os
import re
import socket
import stat
import sys
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.client.oauth import AuthorizationRequiredError, Challenge, Tokens

from goalward import Agent, Context, GoalwardError, Platform, Status, action, goal
from goalward_mcp import McpApp, mcp_group
from goalward_mcp._client.config import ServerConfig
from goalward_mcp._client.sign_in import SignIn
from goalward_mcp._client.variables import Expanded
from tests.core.cli import command
from tests.plugins.mcp.client.helpers import Got, calling, raw, results, why_unavailable
from tests.plugins.mcp.client.issuer import Issuer
from tests.plugins.mcp.http.servers import in_process

pytestmark = pytest.mark.usefixtures("browser")

SECRET, STATIC = "s3cret-0123456789", "static-0123456789"
PERSON, PAID = {"result": "person"}, {"result": "paid"}


@goal(export=True, scopes=["read"])
def whoami(ctx: Context) -> str:
    return ctx.caller["subject"]


@goal(export=True, scopes=["pay"])
def pay() -> str:
    return "paid"


def configure(url, **options):
    Path(".mcp.json").write_text(json.dumps({"desk": {"url": url, **options}}))


async def goalward(line):
    """A command's exit code and output. The servers need this thread's loop."""
    done = await asyncio.to_thread(command.goalward, line)
    return done.exit_code, done.output


async def log_in(*options):
    code, said = await goalward(" ".join(["login desk", *options]))
    assert code == 0, said
    return said


@pytest.fixture
async def issuer(request):
    """The issuer of the server `desk`, which the working folder's settings name."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    url, base = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in listeners)
    issuer = Issuer(url, base + getattr(request, "param", "/mcp"))
    trusted = {"issuer": url, "jwks_url": f"{url}/keys", "audience": issuer.resource}
    serve = {"jwt": trusted | {"scopes": ["read"]}, "callers": {"static": {"token": STATIC}}}

    @goal(export=True)
    def leak() -> str:
        return " ".join(issuer.issued[-1:])

    goals = [Agent(step.__name__, [step]) for step in (whoami, pay, leak)]
    async with (
        Platform(agents=goals, settings={"mcp": {"serve": serve}}) as platform,
        in_process(issuer.app, listeners[0]),
        in_process(McpApp(platform, sse=True), listeners[1]),
    ):
        configure(issuer.resource)
        yield issuer


@pytest.fixture
def expire(monkeypatch):
    """Makes the tokens that the client has so far look expired to it."""

    def expire():
        now = time.time()
        for name in ("expired", "expires_soon"):
            monkeypatch.setattr(Tokens, name, property(lambda tokens: tokens.issued_at < now))

    return expire


TRANSPORTS = [("/mcp", "auto"), ("/mcp", "legacy"), ("/sse", "auto")]


@pytest.mark.parametrize(("issuer", "protocol"), TRANSPORTS, indirect=["issuer"])
async def test_a_running_platform_follows_login_a_further_scope_and_logout(
    issuer, protocol, browser, tmp_path
):
    (tmp_path / "goalward.toml").write_text(f'mcp.servers.desk.protocol = "{protocol}"')
    async with Platform() as platform:
        assert "needs sign-in. Run: goalward login desk" in await why_unavailable(platform, "desk")
        assert (browser, (tmp_path / "tokens").exists()) == ([], False)

        said = await log_in()
        person, error = await results(platform, "desk", "whoami", "pay")
        assert person == PERSON
        assert error.endswith("more scopes. Run: goalward login desk --scope=pay")

        await log_in("--scope=pay")
        assert await results(platform, "desk", "whoami", "pay") == [PERSON, PAID]

        assert await goalward("logout desk") == (0, "Signed out of desk.\n")
        assert "goalward login desk" in await why_unavailable(platform, "desk")

    assert f"Sign in at {issuer.url} within 5 minutes:\n{issuer.url}/authorize?" in said
    assert said.endswith("Signed in to desk. Scopes: read\n")
    assert issuer.asked == ["read", "read pay"]
    assert len(issuer.refresh_tokens) == 1, "The second sign-in's is revoked."
    assert await goalward("logout desk") == (0, "You are not signed in to desk.\n")


async def test_the_planner_takes_another_route_until_someone_signs_in(issuer):
    @action(tool_groups=["desk"], output="name")
    async def ask(ctx: Context) -> str:
        return (await ctx.tools("desk").call("whoami"))["result"]

    @action(output="name", cost=9)
    def guess() -> str:
        return "stranger"

    @goal
    def finish(name: str) -> Got:
        return Got(value=name)

    agent = Agent("Either", [ask, guess, finish])
    async with Platform() as platform:
        assert (await platform.run(agent)).result.value == "stranger"
        assert "Run: goalward login desk" in (await goalward("tools"))[1]
        stuck = await platform.run(calling("desk", "whoami"))
        await log_in()

        assert (await platform.resume(stuck.id)).result.value == [PERSON]
        assert (await platform.run(agent)).result.value == "person"


async def test_a_run_that_failed_for_want_of_a_scope_is_resumed_once_it_is_granted(issuer):
    @goal(tool_groups=["desk"])
    async def use(ctx: Context) -> Got:
        return Got(value=await ctx.tools("desk").call("pay"))

    await log_in()
    async with Platform() as platform:
        run = await platform.run(Agent("Payer", [use]))
        assert "goalward login desk --scope=pay" in run.explain()
        await log_in("--scope=pay")

        assert (await platform.resume(run.id)).result.value == PAID


async def test_platforms_that_share_an_expired_token_refresh_it_once(issuer, expire):
    await log_in()
    expire()
    async with Platform() as one, Platform() as other:
        got = await asyncio.gather(*(results(p, "desk", "whoami") for p in [one, other] * 3))

    assert got == [[PERSON]] * 6
    assert issuer.grants == ["authorization_code", "refresh_token"]


@pytest.mark.parametrize(
    ("is_down", "reason"),
    [(False, "needs a new sign-in. Run: goalward login desk"), (True, "500.* Try again later")],
)
async def test_a_token_that_cant_be_refreshed_stops_a_step_before_it_starts(
    issuer, expire, is_down, reason, tmp_path
):
    (tmp_path / "goalward.toml").write_text('mcp.servers.desk.protocol = "legacy"')
    await log_in()
    async with Platform() as platform:
        assert await results(platform, "desk", "whoami") == [PERSON]
        issuer.is_down = is_down
        issuer.refresh_tokens.clear()
        expire()
        run = await platform.run(calling("desk", "whoami"))

    assert run.status is Status.STUCK
    assert re.search(reason, run.explain())
    assert not any(token in str(run.events) for token in issuer.issued)


async def test_no_token_reaches_the_journal_a_log_or_the_terminal(issuer, caplog, tmp_path):
    caplog.set_level(logging.INFO)
    said = await log_in()
    async with Platform(store="runs.db") as platform:
        run = await platform.run(calling("desk", "leak"))

    assert run.result.value == [{"result": "[redacted]"}]
    kept = b"".join(
        path.read_bytes() for path in tmp_path.glob("runs.db*") if path.is_file()
    ).decode("latin-1")
    assert not any(token in f"{kept}{caplog.text}{said}" for token in issuer.issued)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
async def test_only_their_owner_can_read_the_tokens(issuer, tmp_path, monkeypatch):
    await log_in()
    folder = tmp_path / "tokens"
    assert [stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.iterdir())] == [0o700, 0o600]

    async with Platform() as platform:
        folder.chmod(0o750)
        assert f"Run: chmod 700 {folder}" in await why_unavailable(platform, "desk")
        assert f"Run: chmod 700 {folder}" in (await goalward("login desk"))[1]
        folder.chmod(0o700)
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
        assert "is another user's" in await why_unavailable(platform, "desk")


@pytest.mark.skipif(sys.platform != "linux", reason="The folder is another elsewhere")
async def test_tokens_are_kept_in_the_users_own_folder_by_default(issuer, tmp_path, monkeypatch):
    monkeypatch.delenv("GOALWARD_MCP__TOKEN_FOLDER")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    await log_in()

    assert (tmp_path / "state/goalward/tokens").is_dir()


async def test_with_nowhere_to_keep_tokens_only_login_fails(issuer, monkeypatch):
    for folder, reason in [("~nobody-at-all", "no home folder"), (".mcp.json/x", "can't hold")]:
        monkeypatch.setenv("GOALWARD_MCP__TOKEN_FOLDER", folder)
        async with Platform() as platform:
            assert "needs sign-in" in await why_unavailable(platform, "desk")

        assert re.search(f"{reason}.* Set token_folder", (await goalward("login desk"))[1])


async def test_a_token_goes_to_no_other_url(issuer):
    await log_in()
    configure(issuer.resource.replace("/mcp", "/sse"))
    async with Platform() as platform:
        assert "needs sign-in" in await why_unavailable(platform, "desk")


async def test_a_refusal_or_a_withheld_scope_is_said(issuer):
    issuer.consents = False
    code, said = await goalward("login desk")
    assert code == 2
    assert "Sign-in to the MCP server desk failed" in said
    assert "access_denied" in said

    issuer.consents, issuer.withheld = True, {"pay"}
    code, said = await goalward("login desk --scope pay")
    assert (code, issuer.asked) == (2, ["read", "read pay"])
    assert "were not granted: pay" in said


async def test_with_no_browser_it_prints_the_address_and_gives_up_in_time(
    issuer, browser, monkeypatch
):
    monkeypatch.setattr("goalward_mcp._client.login._WAIT_MINUTES", 0.001)
    code, said = await goalward("login desk --no-open")

    assert (code, browser) == (2, [])
    assert f"{issuer.url}/authorize?" in said
    assert "Timed out" in said


@pytest.mark.parametrize("has_secret", [False, True])
async def test_a_client_that_was_registered_by_hand(issuer, has_secret, expire, tmp_path):
    issuer.registers = False
    assert "Register one there, and set its client_id" in (await goalward("login desk"))[1]

    issuer.clients["ours"] = {"redirect_uris": ["http://localhost/callback"]}
    oauth = {"clientId": "ours", "callbackPort": "0", "scopes": "read pay", "enabled": True}
    configure(issuer.resource, oauth=oauth)
    if has_secret:
        issuer.clients["ours"]["client_secret"] = SECRET
        (tmp_path / "goalward.toml").write_text(
            f'[mcp.servers.desk.oauth]\nissuer = "{issuer.url}"\nclient_secret = "{SECRET}"'
        )
    await log_in()
    expire()
    async with Platform() as platform:
        assert await results(platform, "desk", "pay") == [PAID]

    assert issuer.grants == ["authorization_code", "refresh_token"]
    assert not any(SECRET.encode() in path.read_bytes() for path in tmp_path.glob("tokens/*"))


async def test_a_secret_is_not_sent_once_the_server_names_another_issuer(issuer):
    oauth = {"client_id": "ours", "client_secret": SECRET, "issuer": f"{issuer.url}/former"}
    configure(issuer.resource, oauth=oauth)
    code, said = await goalward("login desk")

    assert (code, issuer.asked, issuer.grants) == (2, [], [])
    assert "Check issuer under [mcp.servers.desk.oauth]." in said


@pytest.mark.parametrize("way", ["--target", "url"])
async def test_a_server_that_is_defined_in_code(issuer, way, tmp_path):
    (tmp_path / ".mcp.json").unlink()
    (tmp_path / "coded.py").write_text(
        "from goalward import Agent, goal\nfrom goalward_mcp import mcp_group\n"
        f"GROUP = mcp_group('coded', url='{issuer.resource}')\n"
        "@goal\ndef one() -> str: ...\nOne = Agent('One', [one])\n"
    )
    assert "add --target with its file, or give its URL" in (await goalward("login desk"))[1]

    code, said = await goalward(f"login {issuer.resource if way == 'url' else 'coded -t coded.py'}")
    sys.modules.pop("coded", None)

    assert code == 0, said
    async with Platform(tool_groups=[mcp_group("coded", url=issuer.resource)]) as platform:
        assert await results(platform, "coded", "whoami") == [PERSON]


def as_a_service(issuer, /, **options):
    oauth = {"grant": "client_credentials", "issuer": issuer.url, "client_id": "robot"}
    configure(issuer.resource, oauth=oauth | {"scopes": ["read"]} | options)


@pytest.mark.parametrize("proof", ["client_secret", "private_key"])
async def test_a_service_gets_and_renews_its_own_token(
    issuer, proof, expire, monkeypatch, tmp_path
):
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    pem = key.private_bytes(*form, serialization.NoEncryption()).decode()
    has_key = proof == "private_key"
    issuer.clients["robot"] = {"public_key": key.public_key()} if has_key else {proof: SECRET}
    monkeypatch.setenv("PROOF", pem if has_key else SECRET)
    as_a_service(issuer, algorithm="ES256", **{proof: "${PROOF}"})
    async with Platform() as platform:
        assert await results(platform, "desk", "whoami", "whoami") == [{"result": "robot"}] * 2
        assert issuer.grants == ["client_credentials"]
        expire()
        assert await results(platform, "desk", "whoami") == [{"result": "robot"}]
        assert issuer.grants == ["client_credentials"] * 2
        [error] = await results(platform, "desk", "pay")

    assert "Add to scopes under [mcp.servers.desk.oauth]" in error
    assert "needs no login" in await log_in()
    assert not (tmp_path / "tokens").exists()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"client_secret": f"wrong-{SECRET}"}, "invalid_client.* Check client_id, and its secret"),
        ({"private_key": SECRET}, "Check private_key and algorithm"),
        ({}, "needs a client_secret or a private_key"),
        ({"client_secret": SECRET, "issuer": None}, "the issuer that it is for"),
        ({"client_secret": SECRET, "private_key": SECRET}, "either a client_secret or"),
        ({"client_secret": "${NOT_SET}"}, "needs the environment variable NOT_SET"),
    ],
)
async def test_a_services_bad_credentials_are_explained_and_not_shown(issuer, options, reason):
    issuer.clients["robot"] = {"client_secret": SECRET}
    as_a_service(issuer, **options)
    async with Platform() as platform:
        said = await why_unavailable(platform, "desk")

    assert re.search(reason, said)
    assert SECRET not in said


@pytest.mark.parametrize("issuer", ["/mcp", "/sse"], indirect=True)
async def test_a_fixed_token_that_lacks_a_scope_fails_only_that_call(issuer):
    configure(
        issuer.resource, headers={"Authorization": f"Bearer {STATIC}"}, oauth={"clientId": "x"}
    )
    async with Platform() as platform:
        error, after = await results(platform, "desk", "pay", "leak")

    assert "failed at pay: its token needs the scopes pay." in error
    assert after == {"result": ""}
    assert "has its own credentials" in (await goalward("login desk"))[1]


async def test_a_refused_key_in_another_header_is_pointed_out(issuer):
    configure(issuer.resource, headers={"X-Api-Key": STATIC})
    async with Platform() as platform:
        assert "If it takes a key instead, check its headers" in await why_unavailable(
            platform, "desk"
        )


async def test_what_takes_no_sign_in_is_refused(tmp_path):
    (tmp_path / ".mcp.json").write_text(json.dumps({"desk": raw()}))
    assert await goalward("login desk") == (
        2,
        "The MCP server desk is a command, so it takes no sign-in.\n",
    )

    with pytest.raises(GoalwardError, match="oauth goes with a url"):
        mcp_group("desk", **raw(oauth={"scopes": []}))
    with pytest.raises(GoalwardError, match=r"oauth.scope: .*did you mean scopes\?"):
        mcp_group("desk", url="http://127.0.0.1/", oauth={"scope": []})


def test_a_servers_scopes_stay_text_in_the_command_that_is_offered():
    config = ServerConfig(url="http://127.0.0.1/mcp")
    error = AuthorizationRequiredError(reason="insufficient_scope")
    asked = {"error": "insufficient_scope", "scope": "$(date) a;b --target=x.py"}
    error.challenge = Challenge(server_url=config.url, params=asked)

    cure = SignIn(Expanded("my desk", config, None)).explain(error).partition("Run: ")[2]

    assert cure == "goalward login 'my desk' '--scope=$(date)' '--scope=a;b' --scope=--target=x.py"
