"""Journals a reply's text while it streams: in batches, and with no secret in them."""

import asyncio
from typing import TYPE_CHECKING

from goalward._kernel.fold_calls import streamed_mark
from goalward._registry.secrets import SHORTEST_SECRET, blanked

if TYPE_CHECKING:
    from goalward._execution.scope import Scope

_SECONDS_A_BATCH = 0.25


class JournalTranscript:
    """The first piece goes out at once. Text that may be the start of a secret waits for more."""

    def __init__(self, scope: "Scope", call: str) -> None:
        self._scope, self._call = scope, call
        self._secrets = scope.secrets.known()
        self._is_restart = bool(scope.recorded(streamed_mark(call)))
        self._unsent = ""
        self._pause: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        """Take the next piece."""
        self._unsent += text
        if self._pause is None:
            self._send_batch()

    def close(self) -> None:
        """Journal what is left."""
        if self._pause:
            self._pause.cancel()
        self._note(self.cleared(self._unsent))

    def cleared(self, text: str) -> str:
        """A text that may break off anywhere, without its secrets or a telling part of one."""
        end = self._safe_length(text)
        tail = text[end:] if len(text) - end < SHORTEST_SECRET else "[redacted]"
        return blanked(text[:end], self._secrets) + tail

    def _send_batch(self) -> None:
        self._pause = None
        if end := self._safe_length(self._unsent):
            batch, self._unsent = self._unsent[:end], self._unsent[end:]
            self._note(blanked(batch, self._secrets))
            self._pause = asyncio.get_running_loop().call_later(_SECONDS_A_BATCH, self._send_batch)

    def _safe_length(self, text: str) -> int:
        """How much of a text can be cut off without dividing a secret, whatever comes next."""
        end = len(text)
        while starts := [
            start
            for secret in self._secrets
            for start in range(max(end - len(secret) + 1, 0), end)
            if text[start] == secret[0] and secret.startswith(text[start : start + len(secret)])
        ]:
            end = min(starts)
        return end

    def _note(self, text: str) -> None:
        if text:
            restart = {"restart": True} if self._is_restart else {}
            self._is_restart = False
            self._scope.note("text_streamed", {"call": self._call, "text": text, **restart})
