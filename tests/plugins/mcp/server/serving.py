"""A server on loopback, and a client that speaks the newest protocol with nothing in between."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx2
import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings

from goalward import Platform
from goalward_mcp._server import build_server

TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
FORMS = {"elicitation": {}}


class Tokens:
    """Accepts `secret-NAME+SCOPE+…`."""

    async def verify_token(self, token):
        name, *scopes = token.removeprefix("secret-").split("+")
        return AccessToken(token=token, client_id="app", subject=name, scopes=scopes)


@asynccontextmanager
async def serving(
    *agents, store=None, tool_groups=(), authenticated=False, stateless=False, **options
):
    """The URL of a server of some agents, and its platform."""
    auth = {}
    if authenticated:
        settings = AuthSettings(issuer_url="http://127.0.0.1", resource_server_url=None)
        auth = {"auth": settings, "token_verifier": Tokens()}
    async with Platform(agents=agents, store=store, tool_groups=tool_groups) as platform:
        server = build_server(platform, **options)
        app = server.streamable_http_app(stateless_http=stateless, **auth)
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            running = asyncio.create_task(web.serve([listener]))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", platform
            finally:
                web.should_exit = True
                await running


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Wire:
    def __init__(self, url, capabilities, token=None):
        self.url, self.capabilities = url, capabilities
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def request(self, method, **params):
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        }
        headers = self.headers | {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": method,
            "Mcp-Name": params.get("name") or params["taskId"],
        }
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
        # Plain HTTP needs no certificates, and loading them is slow.
        async with httpx2.AsyncClient(trust_env=False, verify=False, timeout=30) as http:
            reply = (await http.post(self.url, json=body, headers=headers)).json()
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    async def call(self, name, arguments=None, **params):
        return await self.request("tools/call", name=name, arguments=arguments or {}, **params)

    async def task(self, id, status):
        """The task, once it has a status."""
        async with asyncio.timeout(30):
            while (task := await self.request("tasks/get", taskId=id))["status"] != status:
                assert task["status"] in ("working", "input_required"), task
                await asyncio.sleep(0.02)
        return task

    async def update(self, id, **contents):
        return await self.request("tasks/update", taskId=id, inputResponses=accepting(**contents))


def accepting(**contents):
    return {key: {"action": "accept", "content": content} for key, content in contents.items()}
