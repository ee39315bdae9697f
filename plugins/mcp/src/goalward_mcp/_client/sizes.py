"""Limits the size of a server's messages as they arrive, on every transport."""

import codecs
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from encodings import utf_8
from typing import Any

import anyio
import httpx2

LARGEST_MESSAGE = 32 << 20
TOO_LARGE = f"a message of over {LARGEST_MESSAGE >> 20} MiB"

_CODEC = "goalward_mcp_lines"
_ON_OVERFLOW: ContextVar[Callable[[], None]] = ContextVar("on_overflow")


def limited_lines(on_overflow: Callable[[], None]) -> str:
    """The name of an encoding: UTF-8 that ends the stream at a line that is too long.

    The encoding is all that the SDK lets us choose about how it reads a process. The task that
    calls this has to be the one that starts the process.
    """
    _ON_OVERFLOW.set(on_overflow)
    return _CODEC


def limit_body(response: httpx2.Response, on_overflow: Callable[[], None]) -> None:
    """Make reading a response fail once a message in it is too large, after decompression."""
    chunks_of = response.aiter_bytes
    has_events = response.headers.get("content-type", "").lower().startswith("text/event-stream")

    async def limited(chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        meter = _Meter(by_line=has_events)
        async with aclosing(chunks_of(chunk_size)) as chunks:
            async for chunk in chunks:
                if meter.overflows_with(chunk):
                    on_overflow()
                    # After any other error, the SDK would ask for the same event again.
                    raise (httpx2.SSEError if has_events else httpx2.ReadError)(TOO_LARGE)
                yield chunk

    response.aiter_bytes = limited  # type: ignore[method-assign]


class _Meter:
    """The size of the message that is arriving, which is a line or else the whole stream."""

    def __init__(self, *, by_line: bool) -> None:
        self._by_line, self._size = by_line, 0

    def overflows_with(self, chunk: bytes) -> bool:
        first, *others = chunk.split(b"\n") if self._by_line else [chunk]
        size = self._size + len(first)
        self._size = len(others[-1]) if others else size
        return size > LARGEST_MESSAGE


class _LineDecoder(utf_8.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._meter = _Meter(by_line=True)

    def decode(self, input: Any, final: bool = False) -> str:
        if self._meter.overflows_with(input):
            _ON_OVERFLOW.get()()
            raise anyio.ClosedResourceError
        return super().decode(input, final)


def _find_codec(name: str) -> codecs.CodecInfo | None:
    if name != _CODEC:
        return None
    plain = codecs.lookup("utf-8")
    return codecs.CodecInfo(plain.encode, plain.decode, incrementaldecoder=_LineDecoder, name=name)


codecs.register(_find_codec)
