"""The requests of one `Ai` call. This is the one layer that retries a model, or tries the next."""

from collections.abc import Mapping
from typing import NamedTuple

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
)

from goalward._ai.exchange import Answer, Exchange
from goalward._ai.failures import ModelFailed, back_off, is_down, is_passing, retries_itself
from goalward._ai.interception import intercepted
from goalward._ai.messages import (
    as_data,
    in_common,
    plain,
    results_of,
    without_thinking,
    without_tool_images,
)
from goalward._ai.models import Model
from goalward._ai.terms import Terms
from goalward._declarations.interfaces import Prompt
from goalward._journal.events import Data
from goalward._journal.payloads import ModelCalled
from goalward._tools.middleware import Stopped
from goalward._tools.offers import offer
from goalward._tools.recorder import Call, Recorder
from goalward._tools.results import Shown
from goalward._tools.tool import Tool

_MOST_PAUSES = 20


class _Turn(NamedTuple):
    """What is asked of whichever model answers. `request` is as the action made it."""

    key: str
    request: Data
    tools: list[Data]
    schema: Data | None


class Conversation:
    """Failed requests and rejected replies draw on one allowance, which each tool turn renews."""

    _is_streamed = False

    def __init__(
        self,
        models: list[Model],
        terms: Terms,
        recorder: Recorder,
        prompt: Prompt,
        system: str | None,
    ) -> None:
        self._models, self._terms, self._recorder = models, terms, recorder
        self._messages: list[BaseMessage] = [SystemMessage(system)] if system else []
        self._messages += convert_to_messages([prompt] if isinstance(prompt, str) else prompt)
        self._asked_up_to, self._last_key = 0, ""
        self._recorded: list[Data] = []
        """The messages as the journal has them, which is as middleware left them."""
        self._place = 0
        """Which of the models answered last. It is asked first from then on."""
        self._authors: dict[int, int] = {}
        """For each reply among the messages, which of the models gave it."""
        self.requests_left = terms.requests_a_turn
        self.before_pauses = ""
        """The text of the newest reply, up to its last pause."""

    @property
    def model(self) -> Model:
        """The model that answered last."""
        return self._models[self._place]

    async def ask(
        self, *, tools: Mapping[str, Tool] | None = None, schema: Data | None = None
    ) -> AIMessage:
        """The model's next message, for which it has either tools or a schema."""
        self.before_pauses = ""
        for _ in range(_MOST_PAUSES):
            record = await self._ask_once(tools or {}, schema)
            reply = self._accept(record)
            if not record.get("paused"):
                self.requests_left -= 1
                return reply
            self.before_pauses += reply.text
            self._add_reply(reply)
        raise ModelFailed(
            f"{self.model} paused its reply {_MOST_PAUSES} times without ending it. Ask for less."
        )

    def add_results(self, reply: AIMessage, results: list[tuple[str, Shown]]) -> None:
        """Go on after tool calls, each with its id."""
        self._add_reply(reply)
        self._messages += results_of(results)
        self.requests_left = self._terms.requests_a_turn

    def add_request(self, reply: str, request: str) -> None:
        """Go on without tools, after a reply that is not yet the answer."""
        self._drop_thinking()
        self._add_reply(AIMessage(reply.strip() or "(no reply)"))
        self._messages.append(HumanMessage(request))

    def _add_reply(self, reply: AIMessage) -> None:
        self._authors[len(self._messages)] = self._place
        self._messages.append(reply)
        self._recorded.append(as_data(reply))
        self._asked_up_to += 1

    def _drop_thinking(self) -> None:
        self._messages = list(map(without_thinking, self._messages))

    async def _ask_once(self, tools: Mapping[str, Tool], schema: Data | None) -> ModelCalled:
        new = [as_data(message) for message in self._messages[self._asked_up_to :]]
        key = self._recorder.key("model", self._last_key, new, list(tools), schema)
        offers = [offer(*pair) for pair in tools.items()]
        record = await self._send(_Turn(key, {"messages": new, "tools": [*tools]}, offers, schema))
        self._asked_up_to, self._last_key = len(self._messages), key
        self._place = min(record.get("fallback", 0), len(self._models) - 1)
        if self._is_rewritten(follows := record.get("follows", len(self._recorded))):
            self._drop_thinking()
        self._recorded[follows:] = record["messages"]
        return record

    def _is_rewritten(self, unchanged: int) -> bool:
        """Whether a request differs from the one before it in more than what follows that."""
        return unchanged < len(self._recorded) - 1

    def _accept(self, record: ModelCalled) -> AIMessage:
        self._terms.chain.raise_if_stopped(record)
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

    async def _send(self, turn: _Turn) -> ModelCalled:
        """Ask each model until one answers. Then wait, and ask again those that may recover."""
        places = sorted(range(len(self._models)), key=lambda place: place != self._place)
        while True:
            again: dict[int, Exception] = {}
            for place in places:
                model = self._models[place]
                record, error = await self._call(turn, place)
                # Another reply would repeat, or contradict, the part that the caller has had.
                if error is None or isinstance(error, Stopped) or "partial" in record:
                    return record
                if not (is_down(error) or isinstance(error, model.falls_back_on)):
                    return record
                if is_passing(error) and not retries_itself(model.chat):
                    again[place] = error
            if not again or self.requests_left <= 1:
                return record
            self.requests_left, places = self.requests_left - 1, list(again)
            with self._recorder.working():
                failures = self._terms.requests_a_turn - self.requests_left
                await back_off(self._terms.backoff, failures, *again.values())

    async def _call(self, turn: _Turn, place: int) -> tuple[ModelCalled, Exception | None]:
        """The record of one request, and what it raised just now."""
        recorder, terms, model, raised = self._recorder, self._terms, self._models[place], None

        async def perform() -> ModelCalled:
            nonlocal raised
            exchange = Exchange(model, self._for(place), turn.tools, turn.schema, terms.prices)
            await terms.budget.reserve(turn.key, exchange.most)
            with recorder.working():
                answer, sent = await self._answer(turn.key, exchange)
            raised = answer.result if isinstance(answer.result, Exception) else None
            return self._record(turn, place, answer, sent)

        request = {"model": str(model), **turn.request}
        with terms.budget.released_if_unpaid(turn.key):
            return await recorder.call(Call("model_called", turn.key, request, perform)), raised

    def _for(self, place: int) -> list[BaseMessage]:
        """The messages so far, as one of the models can take them."""
        messages = [
            plain(m) if isinstance(m, AIMessage) and self._authors.get(at, place) != place else m
            for at, m in enumerate(self._messages)
        ]
        profile = getattr(self._models[place].chat, "profile", None) or {}
        takes_images = profile.get("image_inputs", True)
        return messages if takes_images else list(map(without_tool_images, messages))

    async def _answer(
        self, key: str, exchange: Exchange
    ) -> tuple[Answer, list[BaseMessage] | None]:
        if not self._terms.chain.sees("model_call"):
            return await exchange.send(), exchange.messages
        return await intercepted(
            self._terms.chain, exchange, self._acceptable, stream=self._is_streamed
        )

    def _acceptable(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """What middleware has passed on, less any signed thinking that it has made void."""
        unchanged = in_common(self._recorded, list(map(as_data, messages)))
        return list(map(without_thinking, messages)) if self._is_rewritten(unchanged) else messages

    def _record(
        self, turn: _Turn, place: int, answer: Answer, sent: list[BaseMessage] | None
    ) -> ModelCalled:
        messages = list(map(as_data, sent or ()))
        follows = in_common(self._recorded, messages)
        record: ModelCalled = {
            "scope": self._recorder.id,
            "call": turn.key,
            "model": answer.model,
            "messages": messages[follows:],
            "tools": turn.request["tools"],
            **answer.outcome,
            "seconds": round(answer.seconds, 3),
        }
        if "error" in record:
            record["error"] = self._recorder.redact(record["error"])
        if sent is None:
            record["unsent"] = True
        elif follows < len(self._recorded):
            record["follows"] = follows
        if place:
            record["fallback"] = place
        return record
