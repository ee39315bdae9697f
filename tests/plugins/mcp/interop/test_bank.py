"""Other people's clients call the goals of examples/bank.py, and approve a transfer."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.plugins.mcp.http.servers import BANK, GOALWARD, ORDER, PATIENCE, serving

PEERS, HERE = Path(os.environ.get("MCP_PEERS", "")), Path(__file__).parent
CLIENTS = {
    "mcp 1.x": [PEERS / "mcp1/bin/python", HERE / "bank_client.py"],
    "sdk": [PEERS / "node/bin/node", HERE / "bank_client.cjs", "sdk"],
    "client": [PEERS / "node/bin/node", HERE / "bank_client.cjs", "client"],
}

pytestmark = [
    pytest.mark.interop,
    pytest.mark.skipif("MCP_PEERS" not in os.environ, reason="run under .ci/with-mcp-peers"),
]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in ("sessions", "stateless")}
    with (
        serving(folders["sessions"], BANK, "--sse") as sessions,
        serving(folders["stateless"], BANK, "--stateless") as stateless,
    ):
        yield {
            "stdio": ([*GOALWARD, "serve", BANK], None),
            "sessions": ([f"{sessions.base}/mcp"], folders["sessions"]),
            "sse": ([f"{sessions.base}/sse"], folders["sessions"]),
            "stateless": ([f"{stateless.base}/mcp"], folders["stateless"]),
        }


@pytest.mark.parametrize(
    ("client", "way"),
    [
        *((client, way) for client in ("mcp 1.x", "sdk") for way in ("stdio", "sessions", "sse")),
        *(("client", way) for way in ("stdio", "sessions", "stateless")),
    ],
)
def test_a_transfer_is_approved_and_made_once(client, way, servers, tmp_path):
    server, folder = servers[way]
    ((folder or tmp_path) / ".goalward/bank.db").unlink(missing_ok=True)
    ended = subprocess.run(
        [*CLIENTS[client], json.dumps(ORDER), *server],
        cwd=tmp_path,
        env=os.environ | {"NODE_PATH": str(PEERS / "npm/node_modules")},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)

    assert {"tell_balance", "transfer"} <= set(report["tools"])
    assert ["Move $200 from savings to holiday?" in text for text in report["asked"]] == [True]
    assert report["receipt"]["text"] == "Moved $200.00 from savings to holiday."
    assert report["balance"] == {"text": "savings: $7800.00"}
