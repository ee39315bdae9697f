"""Loopback servers that speak each provider's wire format, and answer from a script."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

from tests.plugins.providers import mock_rules, mock_streams
from tests.plugins.providers.mock_rules import blocks

KEY = "sk-test-4f9c2e7a1b"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass(kw_only=True)
class Reply:
    """`ending` and `usage` are in the server's own words. One that `thinks` has signed thinking."""

    ending: str | None = None
    usage: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)
    thinks: bool = False


@dataclass
class Text(Reply):
    """Streamed, it stalls halfway if `stalls`, until the client hangs up, or ends if `breaks`.

    One that `is_slow` takes longer than a connection stays open with nothing on it.
    """

    text: str
    cut_off: bool = False
    stalls: bool = False
    breaks: bool = False
    is_slow: bool = False


@dataclass
class Typed:
    """A value, in whichever form the request asked for one."""

    value: dict
    cut_off: bool = False


@dataclass
class Call(Reply):
    name: str
    arguments: dict
    cut_off: bool = False


@dataclass
class Error:
    status: int
    message: str
    headers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)


class Silence:
    """No reply, until the client hangs up."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict


class MockServer:
    """Subclasses give a `model`, the `paths` that they serve, and the bodies of their replies."""

    base_path = ""

    def __init__(self):
        self.requests = []
        self.hung_up = threading.Event()
        self._script = deque()
        self._http = HTTPServer(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self._thread = threading.Thread(target=self._http.serve_forever, args=[0.01])
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.base_path}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def will_reply(self, *replies):
        self._script.extend(replies)

    def role(self, **options):
        return {"model": self.model, "base_url": self.url, "api_key": KEY} | options

    def answer(self, request):
        """The status, the body and any headers to send, or None for silence."""
        self.requests.append(request)
        if request.path not in self.paths:
            reply = Error(404, f"no such path: {request.path}")
        elif objection := self.objection(request.body):
            reply = Error(400, objection)
        else:
            reply = self._script.popleft() if self._script else Error(400, "the script has ended")
        match reply:
            case Silence():
                return None
            case Error():
                return reply.status, self.error(reply), reply.headers
            case Typed():
                reply = self.typed(reply, request.body)
        whole = self.success(reply, request) | reply.more
        if not request.body.get("stream"):
            return None if getattr(reply, "is_slow", False) else (200, whole, {})
        frames = list(self.frames(whole, request.body))
        if isinstance(reply, Text) and (reply.stalls or reply.breaks):
            frames = frames[: len(frames) // 2] + [Silence()] * reply.stalls
        return 200, frames, {}

    def objection(self, body):
        if self.tool_names(body) and self.forced_schema(body):
            return "tools can't be used together with a schema"
        return None

    def typed(self, reply, body):
        return Text(json.dumps(reply.value), reply.cut_off)


class _Handler(BaseHTTPRequestHandler):
    timeout = 20  # A client that never hangs up must fail its test, not block it.

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.mock.answer(Request(self.path, headers, body))
        if answer is None:
            self.rfile.read()
            return
        status, reply, more_headers = answer
        if isinstance(reply, list):
            self._stream(reply)
            return
        content = json.dumps(reply).encode() + b"\n"
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        for name, value in more_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, frames):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        try:
            for frame in frames:
                if isinstance(frame, Silence):
                    self.rfile.read()
                    self.server.mock.hung_up.set()
                else:
                    self.wfile.write(frame.encode())
        except ConnectionError:
            self.server.mock.hung_up.set()

    def log_message(self, *_):
        pass


class OpenAIServer(MockServer):
    """The Chat Completions API, which compatible endpoints serve too."""

    model = "openai:gpt-4.1-mini"
    usd_per_request = 0.00056
    base_path = "/v1"
    paths = ("/v1/chat/completions",)
    frames = staticmethod(mock_streams.openai)

    def forced_schema(self, body):
        return body.get("response_format", {}).get("json_schema", {}).get("schema")

    def tool_names(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", [])]

    def tool_results(self, body):
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]

    def objection(self, body):
        rules = mock_rules.of_responses if "input" in body else mock_rules.of_chat_completions
        return rules(body) or super().objection(body)

    def error(self, reply):
        error = {"message": reply.message, "type": "error", "param": None, "code": None}
        return {"error": error | reply.more}

    def success(self, reply, request):
        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
            call = {"id": f"call_{len(self.requests)}", "type": "function", "function": function}
            message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        else:
            message, reason = {"content": reply.text}, "length" if reply.cut_off else "stop"
        return {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": 1,
            "model": request.body["model"],
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", **message},
                    "finish_reason": reply.ending or reason,
                }
            ],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
                **reply.usage,
            },
        }


class OpenAIResponsesServer(OpenAIServer):
    """The Responses API, which LangChain picks by itself for some of OpenAI's models."""

    paths = ("/v1/responses",)
    frames = staticmethod(mock_streams.responses)

    def role(self, **options):
        return super().role(use_responses_api=True, **options)

    def forced_schema(self, body):
        return body.get("text", {}).get("format", {}).get("schema")

    def tool_names(self, body):
        return [tool["name"] for tool in body.get("tools", [])]

    def tool_results(self, body):
        return [item["output"] for item in body["input"] if "output" in item]

    def success(self, reply, request):
        number = len(self.requests)
        status = "incomplete" if reply.cut_off else "completed"
        if isinstance(reply, Call):
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
            item |= {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        else:
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": reply.text, "annotations": []}]
        thought = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        if "reasoning.encrypted_content" in request.body.get("include", ()):
            thought["encrypted_content"] = "sealed"
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": request.body["model"],
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
            "output": [thought] * reply.thinks + [item | {"status": status}],
            "text": request.body.get("text"),
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "output_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


class BothOpenAIServer(OpenAIServer):
    """OpenAI's own server, which has both APIs."""

    paths = OpenAIServer.paths + OpenAIResponsesServer.paths

    def success(self, reply, request):
        api = OpenAIResponsesServer if "input" in request.body else OpenAIServer
        self.frames = api.frames
        return api.success(self, reply, request)

    def tool_names(self, body):
        return [tool.get("function", tool)["name"] for tool in body.get("tools", [])]


class ReasoningServer(OpenAIServer):
    """A compatible server, which refuses a tool call that comes back without its `reasoning`."""

    model = "openai:thinker"

    def __init__(self, reasoning, of_the_call):
        super().__init__()
        self.reasoning, self.of_the_call = reasoning, of_the_call

    def objection(self, body):
        for message in (each for each in body["messages"] if "tool_calls" in each):
            [call] = message["tool_calls"]
            if message | self.reasoning != message or call | self.of_the_call != call:
                return "the reasoning must be passed back"
        return super().objection(body)

    def success(self, reply, request):
        whole = super().success(reply, request)
        if calls := (message := whole["choices"][0]["message"]).get("tool_calls"):
            message |= self.reasoning
            calls[0] |= self.of_the_call
        return whole


class AnthropicServer(MockServer):
    model = "anthropic:claude-haiku-4-5"
    usd_per_request = 0.0015
    paths = ("/v1/messages",)
    frames = staticmethod(mock_streams.anthropic)

    def forced_schema(self, body):
        if name := body.get("tool_choice", {}).get("name"):
            return next(tool["input_schema"] for tool in body["tools"] if tool["name"] == name)
        return body.get("output_config", {}).get("format", {}).get("schema")

    def tool_names(self, body):
        forced = body.get("tool_choice", {}).get("name")
        return [tool["name"] for tool in body.get("tools", []) if tool["name"] != forced]

    def tool_results(self, body):
        results = [block for m in body["messages"] for block in blocks(m, "tool_result")]
        return [block["content"] for block in results]

    def objection(self, body):
        if objection := mock_rules.of_messages(body):
            return objection
        messages = body["messages"]
        if messages[-1]["role"] != "user" and not blocks(messages[-1], "server_tool_use"):
            return "the conversation must end with a user message, unless a turn has paused"
        for message, following in pairwise(messages):
            called = {block["id"] for block in blocks(message, "tool_use")}
            if called != {block["tool_use_id"] for block in blocks(following, "tool_result")}:
                return "each tool_use needs a tool_result in the next message"
        if not all(message["content"] for message in messages):
            return "messages must have content"
        return super().objection(body)

    def typed(self, reply, body):
        if not body.get("tools"):
            return super().typed(reply, body)
        [tool] = body["tools"]
        return Call(tool["name"], reply.value, reply.cut_off)

    def error(self, reply):
        return {"type": "error", "error": {"type": "api_error", "message": reply.message}}

    def success(self, reply, request):
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": f"toolu_{len(self.requests)}"}
            block, reason = block | {"name": reply.name, "input": reply.arguments}, "tool_use"
        else:
            block, reason = {"type": "text", "text": reply.text}, "end_turn"
        signature = mock_rules.signature(request.body, len(request.body["messages"]))
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": signature}
        search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
        is_cut_off = (
            reply.cut_off or reply.usage.get("output_tokens", 0) > request.body["max_tokens"]
        )
        return {
            "id": f"msg_{len(self.requests)}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [thought] * reply.thinks
            + [block]
            + [search] * (reply.ending == "pause_turn"),
            "stop_reason": "max_tokens" if is_cut_off else reply.ending or reason,
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS} | reply.usage,
        }


class UnforceableAnthropicServer(AnthropicServer):
    model = "anthropic:claude-sonnet-5-5"
    usd_per_request = 0.003


class OllamaServer(MockServer):
    model = "ollama:qwen3"
    usd_per_request = 0
    paths = ("/api/chat",)
    frames = staticmethod(mock_streams.ollama)
    tool_names = OpenAIServer.tool_names
    tool_results = OpenAIServer.tool_results

    def forced_schema(self, body):
        return body.get("format")

    def error(self, reply):
        return {"error": reply.message}

    def success(self, reply, request):
        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": reply.arguments}
            message = {"content": "", "tool_calls": [{"function": function}]}
        else:
            message = {"content": reply.text}
        return {
            "model": request.body["model"],
            "created_at": "2026-01-01T00:00:00Z",
            "message": {"role": "assistant", **message},
            "done": True,
            "done_reason": "length" if reply.cut_off else "stop",
            "prompt_eval_count": INPUT_TOKENS,
            "eval_count": OUTPUT_TOKENS,
        }
