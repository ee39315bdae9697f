"""The official conformance suite, against a server of ordinary goals on loopback."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from tests.plugins.mcp.server.conformance_goals import AGENTS, TASK_ONLY
from tests.plugins.mcp.server.serving import serving

PEERS = os.environ.get("MCP_PEERS")
pytestmark = [
    pytest.mark.interop,
    pytest.mark.skipif(not PEERS, reason="runs under .ci/with-mcp-peers"),
]

BOTH = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "tools-call-with-progress",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
OLD = [
    "server-initialize",
    "server-session-lifecycle",
    "ping",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
]
INPUT = [
    "basic-elicitation",
    "request-state",
    "multi-round",
    "missing-input-response",
    "result-type",
    "unsupported-methods",
    "tampered-state",
    "ignore-extra-params",
    "validate-input",
]
NEW = [
    "server-stateless",
    "caching",
    "http-header-validation",
    "http-custom-header-server-validation",
    *(f"input-required-result-{name}" for name in INPUT),
]
TASKS = [
    "lifecycle",
    "capability-negotiation",
    "wire-fields",
    "request-state-removal",
    "mrtr-input",
    "request-headers",
    "dispatch-and-envelope",
    "required-task-error",
    "mrtr-composition",
]
SCENARIOS = [
    *((name, "2025-11-25") for name in BOTH + OLD),
    *((name, "2026-07-28") for name in BOTH + NEW),
    *((f"tasks-{name}", None) for name in TASKS),
]

# These checks need sampling, prompts or resources. The rest of their scenarios has to pass.
NOT_APPLICABLE = {
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    },
    "caching": {
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    },
}


@pytest.mark.parametrize(("scenario", "version"), SCENARIOS)
async def test_scenario(scenario, version, tmp_path):
    suite = Path(PEERS, "npm/node_modules/@modelcontextprotocol/conformance/dist/index.js")
    options = {"store": tmp_path / "runs.db", "task_only": TASK_ONLY, "task_after": 0.8}
    async with serving(*AGENTS, **options) as (url, _):
        process = await asyncio.create_subprocess_exec(
            *(Path(PEERS, "node/bin/node"), suite, "server", "--url", url),
            *("--scenario", scenario, "--output-dir", tmp_path),
            *(("--spec-version", version) if version else ()),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
    checks = [c for path in tmp_path.rglob("checks.json") for c in json.loads(path.read_bytes())]
    assert any(check["status"] == "SUCCESS" for check in checks), output.decode()
    faults = {
        check["id"]: check.get("errorMessage")
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
    }
    assert faults.keys() == NOT_APPLICABLE.get(scenario, set()), faults
