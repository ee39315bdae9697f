"""The requests of one `Ai` call. This is the one layer that retries a model."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import Runnable
from pydantic_core import to_json, to_jsonable_python

from goalward._ai.failures import ModelFailed, back_off, describe_failure, is_passing
from goalward._ai.models import Model
from goalward._ai.prices import Price, price_of
from goalward._declarations.interfaces import Prompt
from goalward._journal.events import Data
from goalward._journal.payloads import ModelCalled, ModelOutcome
from goalward._tools.recorder import Call, Recorder
from goalward._tools.threads import in_thread
from goalward._tools.tool import Tool

_CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded", "max_output_tokens")
_WITHHELD = ("content_filter", "refusal")
# OpenAI ends a refusal with an ordinary "stop", so only LangChain's own reason tells of it.
_REASONS = ("finish_reason", "stop_reason", "done_reason", "normalized_finish_reason")
_KEPT_OF_A_REPLY = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}


class Terms(NamedTuple):
    """The settings that apply to requests."""

    prices: Mapping[str, Price]
    backoff: float
    requests_a_turn: int


class Conversation:
    """Failed requests and rejected replies draw on one allowance, which each tool turn renews."""

    def __init__(
        self, model: Model, terms: Terms, recorder: Recorder, prompt: Prompt, system: str | None
    ) -> None:
        self.model, self._terms, self._recorder = model, terms, recorder
        self._messages: list[BaseMessage] = [SystemMessage(system)] if system else []
        self._messages += convert_to_messages([prompt] if isinstance(prompt, str) else prompt)
        self._recorded_up_to, self._last_key = 0, ""
        self.requests_left = terms.requests_a_turn

    async def ask(
        self, *, tools: Mapping[str, Tool] | None = None, schema: Data | None = None
    ) -> AIMessage:
        """The model's next message. Some servers refuse tools and a schema together."""
        new = [_as_data(message) for message in self._messages[self._recorded_up_to :]]
        key = self._recorder.key("model", self._last_key, new, list(tools or ()), schema)
        request = {"model": str(self.model), "messages": new, "tools": list(tools or ())}
        record = await self._send(key, request, tools, schema)
        self._recorded_up_to, self._last_key = len(self._messages), key
        self.requests_left -= 1
        return self._accept(record)

    def add_results(self, reply: AIMessage, results: list[tuple[str, str, bool]]) -> None:
        """Go on after tool calls, each with its id, its result's text, and whether it failed."""
        self._messages.append(reply)
        self._recorded_up_to += 1
        for id, text, failed in results:
            status = "error" if failed else "success"
            self._messages.append(ToolMessage(text, tool_call_id=id, status=status))
        self.requests_left = self._terms.requests_a_turn

    def add_request(self, reply: str, request: str) -> None:
        """Go on after a reply that is not yet the answer."""
        self._messages += [AIMessage(reply.strip() or "(no reply)"), HumanMessage(request)]
        self._recorded_up_to += 1

    def _accept(self, record: ModelCalled) -> AIMessage:
        if "error" in record:
            raise ModelFailed(f"{record['model']} failed: {record['error']}")
        if record.get("cut_off"):
            raise ModelFailed(
                f"The reply of {self.model} was cut off at its token limit. Raise the model's "
                f"limit on output, or ask for less. It began: {record['reply']['content']!s:.300}"
            )
        if record.get("withheld"):
            said = record["reply"].get("additional_kwargs", {}).get("refusal")
            raise ModelFailed(
                f"{self.model} refused to answer, or its content filter did. Change the prompt."
                + (f" It said: {said!s:.300}" if said else "")
            )
        return AIMessage(**record["reply"])

    async def _send(
        self, key: str, request: Data, tools: Mapping[str, Tool] | None, schema: Data | None
    ) -> ModelCalled:
        recorder, errors = self._recorder, list[Exception | None]()

        async def perform() -> ModelCalled:
            await recorder.admit_model_call()
            with recorder.working():
                began = time.perf_counter()
                outcome, error = await self._request(key, tools, schema)
            errors.append(error)
            return {
                "scope": recorder.id,
                "call": key,
                "model": request["model"],
                "messages": request["messages"],
                "tools": request["tools"],
                **outcome,
                "seconds": round(time.perf_counter() - began, 3),
            }

        # A client that was given to us with retries of its own is the one layer instead.
        retries_itself = getattr(self.model.chat, "max_retries", 0) != 0
        while True:
            record = await recorder.call(Call("model_called", key, request, perform))
            error = errors.pop() if errors else None
            # Another reply would repeat, or contradict, the part that the caller has had.
            if error is None or "reply" in record or "partial" in record:
                return record
            if retries_itself or not is_passing(error) or self.requests_left <= 1:
                return record
            self.requests_left -= 1
            with recorder.working():
                failures = self._terms.requests_a_turn - self.requests_left
                await back_off(self._terms.backoff, failures, error)

    async def _request(
        self, key: str, tools: Mapping[str, Tool] | None, schema: Data | None
    ) -> tuple[ModelOutcome, Exception | None]:
        try:
            return await self._described(await self._invoke(tools, schema)), None
        except Exception as error:
            return await self._described_error(error), error

    def _with_tools(self, tools: Mapping[str, Tool] | None) -> Runnable[Any, AIMessage]:
        chat = self.model.chat
        return chat.bind_tools([_offer(*pair) for pair in tools.items()]) if tools else chat

    async def _invoke(self, tools: Mapping[str, Tool] | None, schema: Data | None) -> AIMessage:
        chat, messages = self.model.chat, list(self._messages)
        if tools or schema is None:
            return await self._with_tools(tools).ainvoke(messages)
        try:
            typed = chat.with_structured_output(schema, include_raw=True)
        except NotImplementedError:
            wish = f"Reply with only JSON that fits this schema: {to_json(schema).decode()}"
            return await chat.ainvoke([SystemMessage(wish), *messages])
        reply: Any = await typed.ainvoke(messages)
        raw: AIMessage = reply["raw"]
        return raw

    async def _described(self, reply: AIMessage) -> ModelOutcome:
        kept = to_jsonable_python(
            reply.model_dump(include=_KEPT_OF_A_REPLY), serialize_unknown=True
        )
        details = reply.response_metadata
        reasons = [details.get(name) for name in _REASONS]
        reasons.append((details.get("incomplete_details") or {}).get("reason"))
        outcome: ModelOutcome = {"reply": kept, **await self._charge(reply.usage_metadata or {})}
        if any(reason in _CUT_OFF for reason in reasons):
            outcome["cut_off"] = True
        if any(reason in _WITHHELD for reason in reasons):
            outcome["withheld"] = True
        return outcome

    async def _described_error(self, error: Exception) -> ModelOutcome:
        # OpenAI's client raises for a typed reply that is cut off, though it was paid for.
        completion = getattr(error, "completion", None)
        if completion is None or completion.choices[0].finish_reason not in _CUT_OFF:
            return {"error": self._recorder.redact(describe_failure(error)), "tokens": 0, "usd": 0}
        used = completion.usage
        usage = used and {
            "input_tokens": used.prompt_tokens,
            "output_tokens": used.completion_tokens,
        }
        reply = {"content": completion.choices[0].message.content or ""}
        return {"reply": reply, "cut_off": True, **await self._charge(usage or {})}

    async def _charge(self, usage: Mapping[str, Any]) -> ModelOutcome:
        read, written = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
        tokens = usage.get("total_tokens") or read + written
        usd = await in_thread(price_of, self.model, usage, self._terms.prices) if tokens else 0
        return {"tokens": tokens, "input_tokens": read, "output_tokens": written, "usd": usd}


def _offer(name: str, tool: Tool) -> Data:
    function = {"name": name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _as_data(message: BaseMessage) -> Data:
    content = to_jsonable_python(message.content, serialize_unknown=True, bytes_mode="base64")
    return {"role": message.type, "content": content}
