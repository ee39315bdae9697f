"""The official conformance suite's client scenarios, played through runs and `goalward login`."""

import asyncio
import json
import os
import re
import select
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

import goalward
from tests.core.cli import command
from tests.plugins.mcp.client.helpers import calling
from tests.plugins.mcp.http.servers import PATIENCE

PEERS, HERE = Path(os.environ.get("MCP_PEERS", "")), Path(__file__).parent
SUITE = [
    *(PEERS / "node/bin/node", "--require", HERE / "on_loopback.cjs"),
    PEERS / "npm/node_modules/@modelcontextprotocol/conformance/dist/index.js",
]
OLD, NEW = "2025-11-25", "2026-07-28"

pytestmark = [
    pytest.mark.interop,
    pytest.mark.skipif("MCP_PEERS" not in os.environ, reason="runs under .ci/with-mcp-peers"),
]

SIGNS_IN = {
    **dict.fromkeys(["metadata-default", "scope-step-up", "pre-registration"], (OLD, NEW)),
    **dict.fromkeys(
        [
            *(f"metadata-var{n}" for n in (1, 2, 3)),
            *(f"token-endpoint-auth-{way}" for way in ("basic", "post", "none")),
            *("scope-from-www-authenticate", "scope-from-scopes-supported"),
            *("scope-omitted-when-undefined", "basic-cimd", "authorization-server-migration"),
            *("offline-access-scope", "offline-access-not-supported"),
            *("iss-supported", "iss-not-advertised"),
        ],
        (NEW,),
    ),
    **dict.fromkeys(
        [
            *("2025-03-26-oauth-metadata-backcompat", "2025-03-26-oauth-endpoint-fallback"),
            *("client-credentials-basic", "client-credentials-jwt"),
        ],
        (None,),
    ),
}
# A client has to give up on these, and this is what ours says.
REFUSES = {
    "scope-retry-limit": "scopes that the token already has",
    "resource-mismatch": "for a different resource",
    "metadata-issuer-mismatch": "has a different issuer",
    "iss-supported-missing": "has no iss",
    **dict.fromkeys(["iss-wrong-issuer", "iss-unexpected", "iss-normalized"], "iss is not"),
}
PROTOCOL = {
    "initialize": (OLD,),
    "tools_call": (OLD, NEW),
    "elicitation-sep1034-client-defaults": (OLD,),
    "sse-retry": (OLD,),
    "request-metadata": (NEW,),
    "sep-2322-client-request-state": (NEW,),
    "http-standard-headers": (NEW,),
    "http-custom-headers": (NEW,),
    "http-invalid-tool-headers": (NEW,),
    "json-schema-ref-no-deref": (NEW,),
    "json-schema-2020-12-preservation": (OLD, NEW),
}
FOCAL_TOOL = "json_schema_2020_12_tool"
ARGUMENTS = {
    "add_numbers": {"a": 2, "b": 3},
    "valid_tool": {"region": "north"},
    "lookup_user": {"id": "1"},
    FOCAL_TOOL: {"email": "someone@example.com"},
}
CANT_PASS = {
    # It wants null sent for a boolean, and we send no arguments that break the tool's schema.
    "http-custom-headers": ["sep-2243-client-omit-null"],
    # The first request is refused while the run waits for a person. The second is answered.
    "elicitation-sep1034-client-defaults": ["client-elicitation-sep1034-general"],
}
ERRORS = {
    "http-custom-headers": ["verbose: None is not of type 'boolean'"],
    "json-schema-ref-no-deref": ["Method not found."],  # Its server only lists tools.
}
NOT_SUPPORTED = "sep-2640-|auth/(enterprise-managed-authorization|dpop|wif-jwt-bearer)"


def cases(versions):
    return [(name, version) for name in versions for version in versions[name]]


@contextmanager
def scenario(name, version):
    """Starts a scenario, and gives its server's URL and its context. No check may then fail."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        stand_in = [sys.executable, "-S", str(HERE / "stand_in.py"), str(listener.getsockname()[1])]
        options = ["--scenario", name, "--command", shlex.join(stand_in), "--output-dir", "out"]
        options += [
            "--timeout",
            f"{PATIENCE}000",
            *(["--spec-version", version] if version else []),
        ]
        with subprocess.Popen([*SUITE, "client", *options]) as suite:
            try:
                while not select.select([listener], [], [], 0.05)[0]:
                    assert suite.poll() is None, "The suite ended before it started its client."
                with listener.accept()[0] as link, link.makefile() as lines:
                    yield json.loads(lines.readline())
                suite.wait(PATIENCE)
            finally:
                suite.kill()
    checks = [c for path in Path("out").rglob("checks.json") for c in json.loads(path.read_bytes())]
    faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert [fault["id"] for fault in faults] == CANT_PASS.get(name, []), faults
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert suite.returncode == (name in CANT_PASS)


def configure(url, **options):
    Path(".mcp.json").write_text(json.dumps({"s": {"url": url, **options}}))


def oauth_for(name, url, context):
    """The settings that a user would write, having been given this context."""
    oauth = {
        key: context[key] for key in ("client_id", "client_secret", "issuer") if key in context
    }
    if name == "basic-cimd":
        oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
        # Its issuer sends no `iss`, without which a shared redirect has to be asked for.
        oauth["redirect_uri"] = "http://127.0.0.1:0/callback"
    if name.startswith("client-credentials"):
        metadata = httpx2.get(url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"))
        [oauth["issuer"]] = metadata.json()["authorization_servers"]
        oauth["grant"] = "client_credentials"
    if "private_key_pem" in context:
        oauth |= {
            "private_key": context["private_key_pem"],
            "algorithm": context["signing_algorithm"],
        }
    return oauth


def call_and_do_as_told():
    """What a call ends in, for a person who runs each command that is offered, up to three."""
    said = ""
    for logins in range(4):
        run = goalward.run(calling("s", "test-tool"))
        said = run.result.value[0] if run.status == "COMPLETED" else run.explain()
        if logins == 3 or not (
            cure := re.search(r"Run: goalward (login s[^\n]*?)\.?$", said, re.MULTILINE)
        ):
            break
        done = command.goalward(cure[1])
        if done.exit_code and "goalward login" not in done.output:
            return done.output
    return said


@pytest.mark.usefixtures("browser")
@pytest.mark.parametrize(("name", "version"), cases(SIGNS_IN))
def test_it_signs_in(name, version):
    with scenario(f"auth/{name}", version) as (url, context):
        configure(url, oauth=oauth_for(name, url, context))

        assert call_and_do_as_told() == "test"


@pytest.mark.usefixtures("browser")
@pytest.mark.parametrize("name", REFUSES)
def test_it_gives_up(name):
    with scenario(f"auth/{name}", NEW) as (url, _):
        configure(url)

        assert re.search(REFUSES[name], call_and_do_as_told())


@pytest.mark.parametrize(("name", "version"), cases(PROTOCOL))
def test_it_speaks_the_protocol(name, version):
    with scenario(name, version) as (url, context):
        configure(url)
        [group] = command.as_json("tools s")["groups"]
        schemas = {tool["name"]: tool["schema"] for tool in group["tools"]}
        arguments = ARGUMENTS | {"json_schema_echo": {"schema": schemas.get(FOCAL_TOOL)}}
        calls = [(each["name"], each["arguments"]) for each in context.get("toolCalls", ())]
        agent = calling("s", *(calls or [(tool, arguments.get(tool, {})) for tool in schemas]))
        got = asyncio.run(answering_with_defaults(agent))

    errors = [text for text in got if text.startswith("error:")]
    for error, ending in zip(errors, ERRORS.get(name, []), strict=True):
        assert error.endswith(ending)


async def answering_with_defaults(agent):
    async with goalward.Platform() as platform:
        run = await platform.run(agent)
        while run.questions:
            [question] = run.questions
            run = await platform.answer(question.id, {} if question.kind == "form" else True)
    return run.result.value


def test_every_scenario_is_played_or_known_to_be_left_out():
    listing = subprocess.check_output([*SUITE, "list", "--client"], text=True)
    listed = re.findall(r"^  - (\S+)", listing, re.MULTILINE)
    played = {*PROTOCOL, *(f"auth/{name}" for name in (*SIGNS_IN, *REFUSES))}

    assert {name for name in listed if not re.match(NOT_SUPPORTED, name)} == played
