"""Who gets in over HTTP, on each transport."""

import json
import threading
import time
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import FastAPI
from mcp import Client, MCPError
from mcp.client.oauth import Challenge
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from goalward import Agent, Context, GoalwardError, Platform, goal
from goalward_mcp import McpApp
from tests.plugins.mcp.http.servers import in_process

ALICE, BOB = "alice-0123456789abcdef", "bob-0123456789abcdef"
CALLERS = {"alice": {"token": ALICE, "scopes": ["pay"]}, "bob": {"token": BOB}}
AUDIENCE = "https://goals.example/mcp"
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
ENDPOINTS = [("POST", "/mcp"), ("GET", "/mcp"), ("GET", "/sse"), ("POST", "/messages")]
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
ACCEPT = {"Accept": "application/json, text/event-stream"}


class Seen(BaseModel):
    caller: str


@goal(export=True)
def whoami(ctx: Context) -> Seen:
    return Seen(caller=json.dumps(ctx.caller))


@goal(export=True, scopes=["pay"])
def pay() -> Seen:
    return Seen(caller="paid")


def platform_with(**serve):
    return Platform(agents=[Agent("Desk", [whoami, pay])], settings={"mcp": {"serve": serve}})


@asynccontextmanager
async def reached(*, peer="127.0.0.1", stateless=False, **serve):
    """An HTTP client that is wired to the app, with no socket between them."""
    async with platform_with(**serve) as platform:
        app = McpApp(platform, sse=True, stateless=stateless)
        wire = httpx2.ASGITransport(app, client=(peer, 1))
        client = httpx2.AsyncClient(transport=wire, base_url="http://localhost", headers=ACCEPT)
        async with app.lifespan(), client:
            yield client


async def greeted(client, **headers):
    return (await client.post("/mcp", json=HELLO, headers=headers)).status_code


async def everywhere(client, **headers):
    replies = [await client.request(*to, json=HELLO, headers=headers) for to in ENDPOINTS]
    return {reply.status_code for reply in replies}


@asynccontextmanager
async def connected(base, token, way="modern"):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers) as http:
        transport = (
            sse_client(f"{base}/sse", headers=headers)
            if way == "sse"
            else streamable_http_client(f"{base}/mcp", http_client=http)
        )
        mode = "auto" if way == "modern" else "legacy"
        async with Client(transport, mode=mode, read_timeout_seconds=30) as client:
            yield client


@pytest.fixture
def issuer():
    state = SimpleNamespace(status=200, fetches=0)
    public = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "one"}
    state.body = json.dumps({"keys": [public]})

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            state.fetches += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.body.encode())

    def token(key=KEY, algorithm="ES256", kid="one", **changes):
        claims = {"iss": url, "aud": AUDIENCE, "sub": "carol", "exp": time.time() + 600} | changes
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, key, algorithm, {"kid": kid})

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        state.settings = {"issuer": url, "jwks_url": f"{url}/keys", "audience": AUDIENCE}
        state.token = token
        yield state
        server.shutdown()


@pytest.mark.parametrize("stateless", [False, True])
async def test_host_and_origin_are_checked_on_every_endpoint(stateless):
    async with reached(stateless=stateless) as client:
        assert await everywhere(client, Host="other.example") == {421}
        assert await everywhere(client, Host="localhost.other.example:80") == {421}
        assert await everywhere(client, Origin="https://other.example") == {403}
        assert await everywhere(client, Origin="null") == {403}
        assert await greeted(client, Host="[::1]:9", Origin="http://localhost:3000") == 200


async def test_a_token_waives_neither_check_and_the_settings_widen_both():
    wider = {"allowed_hosts": ["goals.example"], "allowed_origins": ["https://app.example"]}
    async with reached(callers=CALLERS, host="0.0.0.0", peer="192.0.2.1", **wider) as client:
        client.headers["Authorization"] = f"Bearer {ALICE}"

        assert await everywhere(client, Host="other.example") == {421}
        assert await everywhere(client, Host="0.0.0.0") == {421}
        assert await everywhere(client, Origin="https://other.example") == {403}
        assert await greeted(client, Host="goals.example", Origin="https://app.example") == 200


async def test_without_authentication_another_machine_is_turned_away():
    async with reached(peer="192.0.2.1") as client:
        assert await everywhere(client) == {403}


@pytest.mark.parametrize(
    "serve",
    [
        *({"host": host} for host in ("0.0.0.0", "::", "", "192.0.2.1", "localhost.example")),
        {"allowed_hosts": ["goals.example:443"]},
        {"allowed_origins": ["https://app.example"]},
    ],
    ids=str,
)
def test_nothing_but_loopback_is_served_without_authentication(serve):
    with pytest.raises(GoalwardError, match="is not loopback, so serving it needs authentication"):
        McpApp(platform_with(**serve))


@pytest.mark.parametrize(
    ("serve", "problem"),
    [
        ({"callers": {"a": {"token": "hunter2"}}}, "at least 16"),
        ({"callers": {"a": {"token": ALICE}, "b": {"token": ALICE}}}, "the same token"),
        ({"caller": CALLERS}, "caller"),
        ({"jwt": {"issuer": "https://id.example", "jwks_url": "https://id.example"}}, "audience"),
        (
            {
                "jwt": {
                    "issuer": "https://a.example",
                    "jwks_url": "http://a.example",
                    "audience": "a",
                }
            },
            "must be an https URL",
        ),
    ],
)
def test_unsafe_settings_are_refused_and_no_token_is_shown(serve, problem):
    with pytest.raises(GoalwardError, match=problem) as raised:
        McpApp(platform_with(**serve))

    assert "hunter2" not in str(raised.value)
    assert ALICE not in str(raised.value)


async def test_every_endpoint_needs_the_right_token():
    async with reached(callers=CALLERS) as client:
        assert await everywhere(client) == {401}
        for wrong in ("Bearer ", f"Bearer {ALICE}x", f"Basic {ALICE}", b"Bearer \xe9"):
            assert await everywhere(client, Authorization=wrong) == {401}
        assert await greeted(client, Authorization=f"Bearer {ALICE}") == 200


async def test_a_token_can_come_from_a_variable(monkeypatch):
    monkeypatch.setenv("GOALWARD_MCP__SERVE__CALLERS__ALICE__TOKEN", ALICE)
    async with reached() as client:
        assert await greeted(client) == 401
        assert await greeted(client, Authorization=f"Bearer {ALICE}") == 200


async def test_a_session_belongs_to_whoever_opened_it():
    async with reached(callers=CALLERS) as client:
        opened = await client.post("/mcp", json=HELLO, headers={"Authorization": f"Bearer {ALICE}"})
        client.headers["Mcp-Session-Id"] = opened.headers["Mcp-Session-Id"]
        ends = [
            await client.delete("/mcp", headers={"Authorization": f"Bearer {token}"})
            for token in (BOB, ALICE)
        ]

    assert [end.status_code for end in ends] == [404, 200]


@pytest.mark.parametrize("path", ["/mcp", "/messages"])
async def test_a_large_request_is_refused_even_if_it_declares_no_length(path):
    async def chunks():
        for _ in range(3):
            yield b" " * 400

    async with reached(max_request_bytes=1000) as client:
        client.headers["Content-Type"] = "application/json"

        assert (await client.post(path, content=b" " * 1001)).status_code == 413
        assert (await client.post(path, content=chunks())).status_code == 413
        assert await greeted(client) == 200


@pytest.mark.parametrize("way", ["modern", "sessions", "stateless", "sse"])
async def test_the_caller_and_its_scopes_reach_the_goal_but_its_token_does_not(way):
    async with (
        platform_with(callers=CALLERS) as platform,
        in_process(McpApp(platform, sse=True, stateless=way == "stateless")) as base,
    ):
        async with connected(base, ALICE, way) as alice:
            seen = await alice.call_tool("whoami", {})
            assert not (await alice.call_tool("pay", {})).is_error
        async with connected(base, BOB, way) as bob:
            assert "bob" in (await bob.call_tool("whoami", {})).structured_content["caller"]
        runs = await platform.runs()

    assert "alice" in seen.structured_content["caller"]
    assert len(runs) == 3
    assert ALICE not in repr([run.events for run in runs])


async def test_a_jwt_names_the_caller_and_its_scopes(issuer):
    async with platform_with(jwt=issuer.settings) as platform, in_process(McpApp(platform)) as base:
        async with connected(base, issuer.token(scope="read pay")) as client:
            assert "carol" in (await client.call_tool("whoami", {})).structured_content["caller"]
            assert not (await client.call_tool("pay", {})).is_error
        async with connected(base, issuer.token(scp=["read"])) as client:
            with pytest.raises(MCPError):
                await client.call_tool("pay", {})
        async with connected(base, issuer.token(scp=["pay"])) as client:
            assert not (await client.call_tool("pay", {})).is_error

    assert issuer.fetches == 1


async def test_only_a_current_jwt_of_the_issuer_for_our_audience_is_accepted(issuer):
    wrong = [
        issuer.token(aud="https://other.example/mcp"),
        issuer.token(iss="https://other.example"),
        issuer.token(exp=time.time() - 60),
        issuer.token(nbf=time.time() + 600),
        *(issuer.token(**{claim: None}) for claim in ("aud", "iss", "exp", "sub")),
        issuer.token(OTHER_KEY),
        issuer.token(kid="unknown"),
        issuer.token("s" * 32, "HS256"),
        issuer.token(None, "none"),
        "not.a.token",
    ]
    async with reached(jwt=issuer.settings) as client:
        for token in wrong:
            assert await greeted(client, Authorization=f"Bearer {token}") == 401, token
        assert await greeted(client, Authorization=f"Bearer {issuer.token()}") == 200


@pytest.mark.parametrize(("status", "body"), [(500, ""), (200, "<html>"), (200, '{"keys": []}')])
async def test_nobody_gets_in_while_the_keys_cannot_be_read(issuer, status, body):
    issuer.status, issuer.body = status, body
    async with reached(jwt=issuer.settings) as client:
        assert await greeted(client, Authorization=f"Bearer {issuer.token()}") == 503


async def test_a_refusal_leads_a_client_to_the_issuer(issuer):
    path = "/.well-known/oauth-protected-resource/mcp"
    async with reached(jwt=issuer.settings) as client:
        refusal = await client.post("/mcp", json=HELLO)
        metadata = (await client.get(path, headers={"Host": "goals.example"})).json()

    assert f"https://goals.example{path}" in refusal.headers["WWW-Authenticate"]
    assert metadata["resource"] == AUDIENCE
    assert metadata["authorization_servers"] == [issuer.settings["issuer"]]


@pytest.mark.parametrize(
    ("chosen", "named"), [(None, ["pay"]), (["basic"], ["basic"]), ([], None)], ids=str
)
async def test_the_metadata_and_a_401_name_the_scopes_to_ask_for(issuer, chosen, named):
    async with reached(jwt=issuer.settings | {"scopes": chosen}) as client:
        refusal = await client.post("/mcp", json=HELLO)
        metadata = (await client.get("/.well-known/oauth-protected-resource/mcp")).json()

    assert metadata.get("scopes_supported") == named
    assert Challenge.from_response(refusal, AUDIENCE).scopes == tuple(named or ())


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


@pytest.mark.parametrize("path", ["/mcp", "/messages"])
async def test_a_missing_scope_is_a_403_that_names_it(issuer, path):
    async with reached(jwt=issuer.settings) as client:
        client.headers["Authorization"] = f"Bearer {issuer.token(scope='read')}"
        refusal = await client.post(path, json=message("tools/call", name="pay"))

    challenge = Challenge.from_response(refusal, AUDIENCE)
    assert (refusal.status_code, challenge.insufficient_scope) == (403, True)
    assert challenge.scopes == ("pay",)
    assert challenge.resource_metadata_url.startswith("https://goals.example/.well-known/")


async def test_only_its_owner_is_challenged_for_the_scopes_of_a_run(issuer):
    async with platform_with(jwt=issuer.settings) as platform, in_process(McpApp(platform)) as base:
        async with connected(base, issuer.token(scope="pay")) as client:
            await client.call_tool("pay", {})
        [run] = await platform.runs()
        about = [message(f"tasks/{verb}", taskId=run.id) for verb in ("get", "update", "cancel")]
        about += [
            message("tools/call", name=f"goalward_{verb}", arguments={"run_id": run.id})
            for verb in ("status", "answer", "cancel")
        ]

        async def challenges(token):
            headers = ACCEPT | {"Authorization": f"Bearer {token}"}
            async with httpx2.AsyncClient(headers=headers) as http:
                replies = [await http.post(f"{base}/mcp", json=each) for each in about]
            return ['scope="pay"' in each.headers.get("WWW-Authenticate", "") for each in replies]

        assert await challenges(issuer.token()) == [True] * 6
        assert await challenges(issuer.token(sub="another")) == [False] * 6


@pytest.mark.parametrize(
    "body",
    ["{", "[" * 100_000, "[]", json.dumps(message("tools/call", name=["pay"]))],
    ids=["broken", "deep", "list", "odd name"],
)
async def test_a_malformed_message_is_left_for_the_protocol_to_refuse(body):
    async with reached(callers=CALLERS) as client:
        headers = {"Authorization": f"Bearer {BOB}", "Content-Type": "application/json"}

        assert (await client.post("/mcp", content=body, headers=headers)).status_code == 400


@pytest.mark.parametrize("way", ["modern", "sessions", "sse"])
async def test_it_can_be_mounted_in_another_app(way):
    async with platform_with(callers=CALLERS) as platform:
        goals = McpApp(platform, sse=True)
        site = FastAPI(lifespan=goals.lifespan)
        site.mount("/goals", goals)
        async with in_process(site) as base, connected(f"{base}/goals", ALICE, way) as client:
            assert "alice" in (await client.call_tool("whoami", {})).structured_content["caller"]


async def test_a_mounted_app_demands_its_lifespan():
    site = FastAPI()
    site.mount("/", McpApp(platform_with()))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(site)) as client:
        with pytest.raises(GoalwardError, match="lifespan=mcp_app.lifespan"):
            await client.post("http://localhost/mcp", json=HELLO)
