"""A conversation in a terminal. Replies go to stdout, and all else to stderr."""

import asyncio
import sys
import threading
from contextlib import suppress

from goalward import GoalwardError, Platform
from goalward.commands import Output, say
from goalward_chat._assistant import Assistant
from goalward_chat._commands import Clarify
from goalward_chat._conversation import Conversation
from goalward_chat._replies import Update
from goalward_chat._streamed import after_streaming

_PROMPT = "> "
_TURNS_RECALLED = 3
_SECONDS_BETWEEN_LOOKS = 1
# A step that is over sooner than this would only flicker past.
_SECONDS_UNTOLD = 0.3


async def talk(platform: Platform, assistant: Assistant, id: str | None, output: Output) -> None:
    """Reply to each line of stdin until it ends."""
    conversation, screen = Conversation(platform, assistant, id), _Screen(output)
    earlier = await conversation.history(limit=_TURNS_RECALLED)
    say(f"To come back to this conversation, add --id {conversation.id}")
    for turn in (turn for turn in earlier if turn.run_id):
        screen.recall(turn.message, turn.reply.text)
    if not earlier:
        screen.reply((await conversation.send(Clarify())).text)
    while (line := await _next_line(conversation, screen, assistant._setup.max_chars)) is not None:
        if line.strip():
            try:
                screen.reply((await conversation.send(line, on_update=screen.update)).text)
            except GoalwardError as error:
                say(str(error))


async def _next_line(conversation: Conversation, screen: "_Screen", limit: int) -> str | None:
    """Meanwhile, it shows the outcomes of waiting requests."""
    loop, typed = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def read() -> None:
        line = None
        try:
            line = _read_line(limit)
        finally:
            with suppress(RuntimeError):  # The loop is gone after Ctrl-C.
                loop.call_soon_threadsafe(typed.put_nowait, line)

    if news := await conversation.news():
        screen.reply(news.text)
    screen.prompt()
    # An executor's thread would keep the program from ending until a line came.
    threading.Thread(target=read, daemon=True).start()
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_BETWEEN_LOOKS):
                return await typed.get()
        if news := await conversation.news():
            screen.reply(f"\n{news.text}")
            screen.prompt()


def _read_line(limit: int) -> str | None:
    """A line, of which no more is kept than it takes to see that it is too long.

    It is read from the unbuffered file, since Python can't exit while a thread holds stdin's lock.
    """
    buffer = getattr(sys.stdin, "buffer", None)
    source, line = getattr(buffer, "raw", buffer), bytearray()
    while source and (byte := source.read(1)):
        if byte == b"\n":
            break
        line += byte * (len(line) <= 4 * limit + 4)
    else:
        if not line:
            return None
    return line.decode(sys.stdin.encoding or "utf-8", "replace").removesuffix("\r")


class _Screen:
    def __init__(self, output: Output) -> None:
        self._output, self._streamed = output, ""
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def prompt(self) -> None:
        if self._output.is_interactive:
            self._output.write(_PROMPT)

    def recall(self, message: str | None, reply: str) -> None:
        said = f"{_PROMPT}{message}\n" if message else ""
        self._output.write(f"{said}{reply}\n\n")

    def update(self, update: Update) -> None:
        if update.kind == "step_started":
            later = asyncio.get_running_loop().call_later
            self._timers[update.id] = later(_SECONDS_UNTOLD, say, f"  {update.text}…")
        elif update.kind == "progress":
            say(f"  {update.text}")
        elif timer := self._timers.pop(update.id, None):
            timer.cancel()
        if update.kind == "text":
            self._streamed += update.text
            self._output.write(update.text)

    def reply(self, text: str) -> None:
        rest = after_streaming(text, self._streamed)
        self._output.write(f"\n\n{text}\n\n" if rest is None else f"{rest}\n\n")
        self._streamed = ""
