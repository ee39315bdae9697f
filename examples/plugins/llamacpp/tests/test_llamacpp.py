import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import pytest

import goalward
from goalward import Agent, Ai, goal
from goalward.testing import check_provider


class MockServer(HTTPServer):
    """Answers from a script, in llama.cpp's format."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies: list[dict[str, Any]] = []
        self.requests: list[dict[str, Any]] = []

    def script(self, replies: list[dict[str, Any]]) -> None:
        self.replies = replies


class Handler(BaseHTTPRequestHandler):
    server: MockServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request | {"key": self.headers["authorization"]})
        is_known = self.path == "/v1/chat/completions"
        reply = self.server.replies.pop(0) if is_known else {"status": 404}
        self.send_response(reply.get("status", 200))
        self.end_headers()
        self.wfile.write(json.dumps(body_of(reply)).encode())


def body_of(reply: dict[str, Any]) -> dict[str, Any]:
    if "status" in reply:
        return {"error": {"code": reply["status"], "message": "not this time"}}
    message: dict[str, Any] = {"content": reply.get("text") or json.dumps(reply.get("json"))}
    if "tool" in reply:
        function = {"name": reply["tool"], "arguments": json.dumps(reply["arguments"])}
        message = {"content": None, "tool_calls": [{"id": "1", "function": function}]}
    choice = {"message": message, "finish_reason": "length" if reply.get("cut_off") else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 3}}


@pytest.fixture
def server() -> Iterator[MockServer]:
    with MockServer() as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@dataclass
class City:
    name: str


@goal
async def find_capital(ai: Ai) -> City:
    return await ai.create(City, "The capital of Peru?")


def test_it_keeps_the_provider_contract(server: MockServer) -> None:
    check_provider("llamacpp:local", server.script, options={"base_url": server.url})

    assert [tool["function"]["name"] for tool in server.requests[2]["tools"]] == ["add"]
    assert server.requests[3]["messages"][-1]["role"] == "tool"


def test_the_server_gets_the_prompt_the_schema_and_the_options(server: MockServer) -> None:
    server.script([{"json": {"name": "Lima"}}])
    model = {"model": "llamacpp:local", "base_url": server.url, "api_key": "k", "temperature": 0}

    run = goalward.run(Agent("Atlas", [find_capital]), models={"default": model})

    [request] = server.requests
    assert run.result == City("Lima")
    assert request["messages"] == [{"role": "user", "content": "The capital of Peru?"}]
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["name"]
    assert (request["key"], request["temperature"]) == ("Bearer k", 0)
