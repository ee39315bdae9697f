"""`goalward.serving`, around an app that uses no framework."""

import json
import subprocess
import sys
from typing import ClassVar

import httpx2
import pytest

from goalward import GoalwardError, Settings
from goalward.serving import Access, Guard, caller_of, is_same_caller

TOKEN = "reader-0123456789abcdef"
CALLERS = {"reader": {"token": TOKEN, "scopes": ["read"]}}
BEARER = {"Authorization": f"Bearer {TOKEN}"}
JWT = {"issuer": "https://id.example", "jwks_url": "https://id.example/keys"}


async def echo(scope, receive, send):
    seen = {"caller": caller_of(scope), "body": (await receive())["body"].decode()}
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": json.dumps(seen).encode()})


async def named_in_the_body(caller, body):
    return body.decode().split()


def client_of(app):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")


async def test_the_app_gets_the_caller_and_the_whole_body():
    async def chunks():
        yield b"one "
        yield b"two"

    async with client_of(Guard(echo, Access(callers=CALLERS))) as client:
        seen = (await client.post("/", content=chunks(), headers=BEARER)).json()
    async with client_of(Guard(echo, Access())) as client:
        anonymous = (await client.get("/", headers=BEARER)).json()

    caller = {"client_id": "reader", "issuer": None, "subject": "reader", "scopes": ["read"]}
    assert seen == {"caller": caller, "body": "one two"}
    assert anonymous == {"caller": None, "body": ""}


async def test_an_unguarded_app_does_not_take_everyone_for_the_anonymous_caller():
    async with client_of(echo) as client:
        with pytest.raises(GoalwardError, match="passed no Guard"):
            await client.get("/")


def test_an_owner_is_known_by_identity_and_not_by_scopes():
    owner = {"client_id": "app", "issuer": "https://id.example", "subject": "one", "scopes": []}

    assert is_same_caller(owner, owner | {"scopes": ["pay"]})
    assert is_same_caller(None, None)
    for part in ("client_id", "issuer", "subject"):
        assert not is_same_caller(owner, owner | {part: "other"})
    for other in [(None, owner), (owner, None), ("one", owner), ("one", None)]:
        assert not is_same_caller(*other)


def test_a_plugins_own_table_is_named_when_it_would_be_exposed():
    class Desk(Access):
        table: ClassVar[str] = "desk"

    access = Settings({"desk": {"host": "0.0.0.0"}}).section("desk", Desk)

    with pytest.raises(GoalwardError, match=r"not loopback.*\[desk.callers.NAME\]"):
        Guard(echo, access)


@pytest.mark.parametrize(
    ("origin", "is_allowed"),
    [
        ("HTTPS://App.Example", True),
        ("https://app.example:8443", False),
        ("https://any.example:8443", True),
        ("moz-extension://1234", True),
        ("https://other.example", False),
        ("http://localhost:1.other.example", False),
    ],
)
def test_an_origin_is_listed_exactly_or_by_its_port_or_scheme(origin, is_allowed):
    listed = ["https://app.example", "https://any.example:*", "moz-extension://*", "https://*"]

    assert Access(allowed_origins=listed).allows_origin(origin) is is_allowed


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("Host", "localhost", 421),
        ("Origin", "http://localhost", 403),
        (*BEARER, f"Bearer {TOKEN}", 401),
    ],
)
async def test_a_repeated_header_is_refused(name, value, status):
    async with client_of(Guard(echo, Access(callers=CALLERS))) as client:
        client.headers.update(BEARER)

        assert (await client.get("/", headers=[(name, value)])).status_code == 200
        assert (await client.get("/", headers=[(name, value)] * 2)).status_code == status


async def test_a_body_is_refused_as_soon_as_it_passes_the_limit():
    sent = []

    async def chunks():
        for _ in range(100):
            sent.append(b"1234")
            yield sent[-1]

    async with client_of(Guard(echo, Access(max_request_bytes=10))) as client:
        refused = await client.post("/", content=chunks())
        declared = await client.post("/", headers={"Content-Length": "9" * 5000})
        fits = await client.post("/", content=b"x" * 10)

    assert [each.status_code for each in (refused, declared, fits)] == [413, 413, 200]
    assert len(sent) == 3
    assert "up to 10 bytes" in refused.json()["error_description"]


@pytest.mark.parametrize(
    ("kind", "replies"), [("websocket", [{"type": "websocket.close"}]), ("http", [])]
)
async def test_neither_a_websocket_nor_half_a_request_reaches_the_app(kind, replies):
    arriving = [{"type": "http.disconnect"}, {"type": "http.request", "more_body": True}]
    sent = []

    async def receive():
        return arriving.pop()

    async def send(message):
        sent.append(message)

    scope = {"type": kind, "path": "/", "headers": [(b"host", b"localhost")]}
    await Guard(echo, Access())(scope, receive, send)

    assert sent == replies


async def test_a_challenge_names_all_the_scopes_that_a_header_can_carry():
    odd = ['say"hi', "zählen"]
    app = Guard(echo, Access(callers=CALLERS), scopes=["write", *odd], needs=named_in_the_body)
    async with client_of(app) as client:
        unknown = await client.post("/")
        wrong = await client.post("/", headers={"Authorization": "Bearer wrong"})
        lacking = await client.post("/", content=f"read write {' '.join(odd)}", headers=BEARER)
        enough = await client.post("/", content="read", headers=BEARER)

    assert [(r.status_code, r.headers["WWW-Authenticate"]) for r in (unknown, wrong, lacking)] == [
        (401, 'Bearer scope="write"'),
        (401, 'Bearer error="invalid_token", scope="write"'),
        (403, 'Bearer error="insufficient_scope", scope="read write"'),
    ]
    assert lacking.json()["error_description"].endswith('lacks: write, say"hi, zählen.')
    assert enough.status_code == 200


@pytest.mark.parametrize("path", ["", "/", "/desk/chat"])
async def test_the_metadata_is_where_the_challenge_says_and_needs_no_token(path):
    audience = f"https://desk.example:8443{path}"
    async with client_of(Guard(echo, Access(jwt=JWT | {"audience": audience}))) as client:
        url = (await client.get("/")).headers["WWW-Authenticate"].split('"')[1]
        metadata = (await client.get(url)).json()

    assert url == f"https://desk.example:8443/.well-known/oauth-protected-resource{path}".rstrip(
        "/"
    )
    assert metadata["resource"] == audience
    assert "scopes_supported" not in metadata


def test_it_imports_nothing_heavy():
    heavy = "{'mcp', 'typer', 'rich', 'starlette', 'uvicorn', 'jwt'}"
    code = f"import sys, goalward.serving; print({heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"
