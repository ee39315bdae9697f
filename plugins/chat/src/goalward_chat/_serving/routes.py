"""The AG-UI endpoint, behind its guards."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from ag_ui.core import BaseEvent, RunAgentInput
from ag_ui.encoder import EventEncoder
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from goalward import Conflict, GoalwardError, Platform
from goalward.commands import settings_of
from goalward.serving import Guard, caller_of
from goalward_chat._assistant import Assistant
from goalward_chat._conversation import Conversation
from goalward_chat._places import Places
from goalward_chat._replies import Reply
from goalward_chat._serving.events import RunWriter
from goalward_chat._serving.incoming import Incoming, read_input
from goalward_chat._serving.settings import Serving

MOST_TURNS_SHOWN = 200

_log = logging.getLogger("goalward.chat")


def guarded_routes(
    platform: Platform,
    served: Mapping[str, Assistant],
    serving: Serving,
    given: Callable[[Any], Any] | None,
) -> ASGIApp:
    """A browser's preflight has no token, so it is answered outside the guard, by origin alone."""
    endpoint = _Endpoint(platform, served, serving, given)
    app = Starlette(routes=[Route("/{name:path}", endpoint.post, methods=["POST"])])

    class Cors(CORSMiddleware):
        def is_allowed_origin(self, origin: str) -> bool:
            return serving.allows_origin(origin)

    return Cors(Guard(app, serving), allow_methods=["POST"], allow_headers=["authorization"])


class _Endpoint:
    def __init__(
        self,
        platform: Platform,
        served: Mapping[str, Assistant],
        serving: Serving,
        given: Callable[[Any], Any] | None,
    ) -> None:
        self._platform, self._serving, self._given = platform, serving, given
        self._served = {**served, **({"": next(iter(served.values()))} if len(served) == 1 else {})}
        self._under_way: set[asyncio.Task[None]] = set()

    async def post(self, request: Request) -> Response:
        if (assistant := self._served.get(request.path_params["name"])) is None:
            paths = " or ".join(f"/{name}" for name in self._served)
            return _refusal(404, "not_found", f"There is no assistant here. Post to {paths}.")
        try:
            posted = RunAgentInput.model_validate_json(await request.body())
            incoming = read_input(posted, assistant._setup.max_chars)
            Places(assistant.name, posted.thread_id)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = f"{'.'.join(map(str, fault['loc'])) or 'The body'}: {fault['msg']}"
            return _refusal(400, "invalid_request", f"This is no RunAgentInput. {reason:.200}")
        except GoalwardError as error:
            return _refusal(400, "invalid_request", str(error))
        conversation = await self._open(assistant, posted.thread_id, caller_of(request.scope))
        try:
            await conversation.history(limit=0)
        except Conflict:
            return _refusal(404, "not_found", "You have no such thread. Use another threadId.")
        if len(self._under_way) >= self._serving.max_turns:
            reason = f"{self._serving.max_turns} turns are under way. The setting is max_turns."
            return _refusal(503, "temporarily_unavailable", reason, {"retry-after": "1"})
        events: asyncio.Queue[BaseEvent | None] = asyncio.Queue()
        writer = RunWriter(posted.thread_id, posted.run_id, events.put_nowait)
        # It is a task of its own, so that a turn is finished and counted even if its client goes.
        task = asyncio.create_task(self._run(assistant, conversation, incoming, writer))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        task.add_done_callback(lambda _: events.put_nowait(None))
        headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
        return StreamingResponse(_encoded(events), headers=headers, media_type="text/event-stream")

    async def _open(self, assistant: Assistant, id: str, caller: Any) -> Conversation:
        given = self._given(caller) if self._given else ()
        values = await given if inspect.isawaitable(given) else given
        scopes = caller["scopes"] if caller else ()
        return Conversation(
            self._platform, assistant, id, given=values, caller=caller, scopes=scopes
        )

    async def _run(
        self,
        assistant: Assistant,
        conversation: Conversation,
        incoming: Incoming,
        writer: RunWriter,
    ) -> None:
        try:
            writer.finish(await _take(conversation, incoming, writer))
        except Exception as error:
            # The cause may name steps, files or other people's data, so only the log has it.
            cause = settings_of(self._platform).redact(f"{type(error).__name__}: {error}")
            _log.error("A turn of %r failed: %r", conversation.id, cause)
            writer.fail(assistant._setup.wording.failed)


async def _take(conversation: Conversation, incoming: Incoming, writer: RunWriter) -> Reply | None:
    """Take what is new, and give the last reply. With nothing new, send the stored history."""
    answer, text, last = incoming.answer, incoming.text, None
    if answer and text and await conversation.reply_to(incoming.text_key):
        text = None
    # A client must close an interrupt in order to send text, which is no refusal of the question.
    if answer and not (incoming.is_cancelled and text):
        last = await conversation.send(answer, key=incoming.answer_key, on_update=writer.update)
        writer.reply(last)
    if text:
        # A yes that comes with an answer was typed before the next question could be seen.
        is_blind = last is not None and bool(last.questions)
        last = await conversation._send(text, incoming.text_key, writer.update, is_blind=is_blind)
        writer.reply(last)
    if last is None:
        await conversation.news()
        turns = await conversation.history(limit=MOST_TURNS_SHOWN)
        writer.history(turns)
        last = next((turn.reply for turn in reversed(turns) if turn.run_id), None)
    return last


async def _encoded(events: "asyncio.Queue[BaseEvent | None]") -> AsyncIterator[str]:
    encoder = EventEncoder()
    while (event := await events.get()) is not None:
        yield encoder.encode(event)


def _refusal(
    status: int, error: str, reason: str, headers: dict[str, str] | None = None
) -> Response:
    return JSONResponse({"error": error, "error_description": reason}, status, headers)
