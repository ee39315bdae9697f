"""Each kind of broken provider is told what it broke."""

import json
import re

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from goalward import GoalwardError, NotFound, hookimpl
from goalward.testing import check_provider


class HttpError(Exception):
    def __init__(self, status):
        self.status_code = status


class Sound(BaseChatModel):
    """Reads the script itself, in place of a server."""

    script: object
    _llm_type = "sound"

    def bind_tools(self, tools, **options):
        return self

    def with_structured_output(self, schema, **options):
        raise NotImplementedError

    def _generate(self, messages, *args, **options):
        return ChatResult(generations=[ChatGeneration(message=self.read(self.script.pop(0)))])

    def read(self, reply):
        if "status" in reply:
            raise HttpError(reply["status"])
        call = {"id": "1", "name": reply.get("tool"), "args": reply.get("arguments")}
        return AIMessage(
            json.dumps(reply["json"]) if "json" in reply else reply.get("text", ""),
            tool_calls=[call] if "tool" in reply else [],
            usage_metadata={"input_tokens": 2, "output_tokens": 1, "total_tokens": 3},
            response_metadata={"finish_reason": "length" if reply.get("cut_off") else "stop"},
        )


def altering(change):
    class Broken(Sound):
        def read(self, reply):
            message = super().read(reply)
            return message.model_copy(update=change(message))

    return Broken


def on_error(handle):
    class Broken(Sound):
        def read(self, reply):
            try:
                return super().read(reply)
            except HttpError as error:
                return handle(self, error)

    return Broken


def hide_status(model, error):
    raise RuntimeError("the request failed")


def retry_if_passing(model, error):
    if error.status_code < 500:
        raise error
    return model.read(model.script.pop(0))


def streaming_without(field):
    class Streaming(Sound):
        def _stream(self, *args, **options):
            whole = self.read(self.script.pop(0)).model_dump(exclude={"type", field})
            yield ChatGenerationChunk(message=AIMessageChunk(**{"content": ""} | whole))

    return Streaming


class ClientError(Exception):
    """As botocore raises it for Bedrock. Within a stream, a code is all that it has."""

    def __init__(self, code, status=None):
        details = {"ResponseMetadata": {"HTTPStatusCode": status}} if status else {}
        self.response = {"Error": {"Code": code}, **details}


def as_bedrock(model, error):
    errors = {401: ("AccessDeniedException", 403), 429: ("ThrottlingException", 400)}
    raise ClientError(*errors.get(error.status_code, ["serviceUnavailableException"]))


class Untyped(Sound):
    def with_structured_output(self, schema):
        return self


class Toolless(Sound):
    bind_tools = BaseChatModel.bind_tools


def check(make, **options):
    replies = []

    class Plugin:
        @hookimpl
        def goalward_model_providers(self):
            return {"acme": lambda name, **_: make(script=replies)}

    def script(given):
        replies[:] = given

    return check_provider("acme:small", script, plugins=[Plugin()], **options)


async def test_a_sound_provider_passes_in_an_async_test():
    assert check(Sound) is None


@pytest.mark.parametrize("make", [streaming_without("id"), on_error(as_bedrock)])
def test_so_does_one_that_streams_or_has_bedrocks_errors(make):
    assert check(make) is None


def test_tools_can_be_waived():
    assert check(Toolless, tools=False) is None


@pytest.mark.parametrize(
    ("make", "clause"),
    [
        (dict, "makes a LangChain chat model"),
        (lambda: None, "makes a LangChain chat model"),
        (altering(lambda m: {"content": m.content.encode().decode("latin-1")}), "text unchanged"),
        (altering(lambda m: {"usage_metadata": None}), "tokens used"),
        (altering(lambda m: {"response_metadata": {}}), "cut off"),
        (altering(lambda m: {"tool_calls": []}), "calls tools"),
        (altering(lambda m: {"tool_calls": [c | {"args": {}} for c in m.tool_calls]}), "tools"),
        (Toolless, "calls tools"),
        (Untyped, "typed replies"),
        (on_error(hide_status), "fails at once"),
        (on_error(retry_if_passing), "by one layer"),
        *(
            (streaming_without(field), "streamed reply")
            for field in ("content", "usage_metadata", "response_metadata", "tool_calls")
        ),
    ],
)
def test_a_fault_breaks_its_own_clause_and_no_other(make, clause):
    with pytest.raises(AssertionError, match="The provider acme breaks its contract") as raised:
        check(make)

    [broken] = re.findall("^- .*", str(raised.value), re.MULTILINE)
    assert clause in broken


def test_a_key_stays_out_of_the_report():
    def make(script):
        raise ValueError("bad key sk-0123456789")

    with pytest.raises(AssertionError, match=r"bad key \[redacted\]"):
        check(make, options={"api_key": "sk-0123456789"})


def test_a_wrong_name_is_not_a_breach():
    with pytest.raises(GoalwardError, match="provider:name"):
        check_provider("acme", print)
    with pytest.raises(NotFound, match="no provider named acme"):
        check_provider("acme:small", print)
