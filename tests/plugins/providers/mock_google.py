"""A loopback server that speaks the Gemini API."""

import re
from base64 import b64encode

from tests.plugins.providers import mock_streams
from tests.plugins.providers.mock_servers import INPUT_TOKENS, OUTPUT_TOKENS, Call, MockServer

SIGNATURE = b64encode(b"a signed thought").decode()
# What Google tells callers to send with a call that another model made.
_UNSIGNED = "skip_thought_signature_validator"


def parts_of(body, kind):
    return [part for turn in body["contents"] for part in turn["parts"] if kind in part]


class GoogleServer(MockServer):
    model = "google:gemini-3-flash-preview"
    usd_per_request = 0.0008
    paths = ("generateContent", "streamGenerateContent?alt=sse")
    frames = staticmethod(mock_streams.google)

    def answer(self, request):
        """The path has what other services take in the body."""
        model, _, request.path = request.path.removeprefix("/v1beta/models/").partition(":")
        request.body |= {"model": model, "stream": request.path.startswith("stream")}
        request.body["options"] = request.body.get("generationConfig", {})
        return super().answer(request)

    def forced_schema(self, body):
        return body["options"].get("responseJsonSchema")

    def declarations(self, body):
        return [each for tool in body.get("tools", []) for each in tool["functionDeclarations"]]

    def tool_names(self, body):
        return [each["name"] for each in self.declarations(body)]

    def tool_results(self, body):
        responses = (p["functionResponse"]["response"] for p in parts_of(body, "functionResponse"))
        return [str(response.get("output", response)) for response in responses]

    def objection(self, body):
        for part in parts_of(body, "functionCall"):
            if part.get("thoughtSignature") not in (SIGNATURE, _UNSIGNED):
                return "Function call is missing a thought_signature"
        if not all(re.match("[A-Za-z_]", name) for name in self.tool_names(body)):
            return "Invalid function name. Must start with a letter or an underscore"
        return super().objection(body)

    def error(self, reply):
        return {"error": {"code": reply.status, "message": reply.message, **reply.more}}

    def success(self, reply, request):
        if isinstance(reply, Call):
            call = {"name": reply.name, "args": reply.arguments}
            part = {"functionCall": call, "thoughtSignature": SIGNATURE}
        else:
            part = {"text": reply.text}
        reason = reply.ending or ("MAX_TOKENS" if reply.cut_off else "STOP")
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        usage |= {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS} | reply.usage
        whole = {"usageMetadata": usage, "modelVersion": request.body["model"]}
        if reason == "PROHIBITED_CONTENT":
            return whole | {"promptFeedback": {"blockReason": reason}}
        content = {"role": "model", "parts": [part]}
        return whole | {"candidates": [{"content": content, "finishReason": reason}]}
