"""One request to one model, and what came of it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.runnables import Runnable
from pydantic_core import to_json

from goalward._ai.failures import describe_failure
from goalward._ai.messages import reject_unfinished_blocks, reply_as_data
from goalward._ai.models import Model
from goalward._ai.prices import Billed, Price, price_of
from goalward._ai.usage import at_most, billed_for, estimated
from goalward._journal.events import Data
from goalward._journal.payloads import ModelOutcome
from goalward._tools.threads import in_thread

_CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded", "max_output_tokens")
_WITHHELD = ("content_filter", "refusal")
# OpenAI ends a refusal with an ordinary "stop", so only LangChain's own reason tells of it.
_REASONS = ("finish_reason", "stop_reason", "done_reason", "normalized_finish_reason")


class Answer(NamedTuple):
    """What came of a request: its record, the reply or the error, and which model took how long."""

    outcome: ModelOutcome
    result: AIMessage | Exception
    model: str
    seconds: float


@dataclass(frozen=True)
class Exchange:
    """A request. It has `tools` or a `schema`, as some servers refuse the two together."""

    model: Model
    messages: list[BaseMessage]
    tools: list[Data]
    schema: Data | None
    prices: Mapping[str, Price]

    async def send(self) -> Answer:
        """Ask the model, once its limits allow."""
        async with self.model.limiter.turn():
            began = time.perf_counter()
            result: AIMessage | Exception
            try:
                result = await self._receive()
            except Exception as error:
                result = _reply_in(error) or error
            seconds = time.perf_counter() - began
        exchange = replace(self, model=_author(self.model, result))
        return Answer(await exchange._described(result), result, str(exchange.model), seconds)

    async def most(self, *, is_priced: bool) -> tuple[int, float | None]:
        """The most tokens and dollars that it can come to."""
        billed = at_most(self.model, self.messages, self._offers)
        return billed.read + billed.written, await self._price(billed) if is_priced else 0

    @property
    def _offers(self) -> list[Data]:
        return [self.schema] if self.schema else self.tools

    @property
    def _runnable(self) -> Runnable[Any, AIMessage]:
        return self.model.chat.bind_tools(self.tools) if self.tools else self.model.chat

    async def _receive(self) -> AIMessage:
        chat, messages = self.model.chat, list(self.messages)
        if self.schema is None:
            reply = await self._runnable.ainvoke(messages)
        else:
            try:
                typed: Any = chat.with_structured_output(self.schema, include_raw=True)
            except NotImplementedError:
                wish = (
                    f"Reply with only JSON that fits this schema: {to_json(self.schema).decode()}"
                )
                return await chat.ainvoke([SystemMessage(wish), *messages])
            reply = (await typed.ainvoke(messages))["raw"]
        reject_unfinished_blocks(reply)
        return reply

    async def _described(self, result: AIMessage | Exception) -> ModelOutcome:
        if isinstance(result, AIMessage):
            return {"reply": reply_as_data(result), **await self._charge(result), **_flags(result)}
        outcome = ModelOutcome(error=describe_failure(result), tokens=0, usd=0)
        if isinstance(begun := getattr(result, "raw_message", None), AIMessage):
            outcome |= await self._charge(begun, is_whole=False)
        return outcome

    async def _charge(self, reply: AIMessage, *, is_whole: bool = True) -> ModelOutcome:
        """A reply with no count is not free. Some servers send zeros in place of one."""
        billed, charge = billed_for(self.model, reply), ModelOutcome()
        is_a_servers = self.model.provider or "model_name" in reply.response_metadata
        has_gaps = not billed.read or (not billed.written and (reply.text or reply.tool_calls))
        if not is_whole or reply.usage_metadata is None or (is_a_servers and has_gaps):
            billed = estimated(billed, self.messages, self._offers, reply)
            charge["estimated"] = True
        tokens = billed.read + billed.written
        charge |= {"tokens": tokens, "input_tokens": billed.read, "output_tokens": billed.written}
        return charge | {"usd": await self._price(billed) if tokens else 0}

    async def _price(self, billed: Billed) -> float | None:
        return await in_thread(price_of, self.model, billed, self.prices)


def _author(model: Model, result: AIMessage | Exception) -> Model:
    """A runnable that is no chat model may pass a request to any, so its reply has to say."""
    name = result.response_metadata.get("model_name") if isinstance(result, AIMessage) else None
    if not name or isinstance(model.chat, BaseChatModel) or name.startswith(f"{model.name}-20"):
        return model
    return replace(model, name=name)


def _flags(reply: AIMessage) -> ModelOutcome:
    details, flags = reply.response_metadata, ModelOutcome()
    reasons = [details.get(name) for name in _REASONS]
    reasons.append((details.get("incomplete_details") or {}).get("reason"))
    if any(reason in _CUT_OFF for reason in reasons):
        flags["cut_off"] = True
    is_prompt_refused = (details.get("prompt_feedback") or {}).get("block_reason")  # by Gemini
    if is_prompt_refused or any(reason in _WITHHELD for reason in reasons):
        flags["withheld"] = True
    if "pause_turn" in reasons:
        flags["paused"] = True
    return flags


def _reply_in(error: Exception) -> AIMessage | None:
    """OpenAI's client raises for a typed reply that is cut off or filtered, though it is billed."""
    if not hasattr(completion := getattr(error, "completion", None), "model_dump"):
        return None
    body = completion.model_dump(warnings=False)  # type: ignore[union-attr]
    choice, used = body["choices"][0], body.get("usage")
    details = {"finish_reason": choice["finish_reason"], "service_tier": body.get("service_tier")}
    reply = AIMessage(choice["message"]["content"] or "", response_metadata=details)
    if used:
        cache = used.get("prompt_tokens_details") or {}
        reply.usage_metadata = {
            "input_tokens": used["prompt_tokens"] or 0,
            "output_tokens": used["completion_tokens"] or 0,
            "total_tokens": used["total_tokens"] or 0,
            "input_token_details": {
                "cache_read": cache.get("cached_tokens") or 0,
                "cache_creation": cache.get("cache_write_tokens") or 0,
            },
        }
    return reply if _flags(reply) else None
