"""Journals a reply's text while it streams: in batches, and with no secret in them."""

import asyncio
from collections.abc import Callable

from goalward._journal.payloads import Payload, TextStreamed
from goalward._registry.secrets import SHORTEST_SECRET, Secrets, blanked

_SECONDS_A_BATCH = 0.25


class JournalTranscript:
    """The first piece goes out at once. Text that may be the start of a secret waits for more."""

    def __init__(
        self,
        note: Callable[[Payload], None],
        scope: str,
        call: str,
        secrets: Secrets,
        is_restart: bool,
    ) -> None:
        self._add_event, self._scope, self._call, self._is_restart = note, scope, call, is_restart
        self._secrets = secrets.known()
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
            data = TextStreamed(scope=self._scope, call=self._call, text=text)
            if self._is_restart:
                data["restart"], self._is_restart = True, False
            self._add_event(("text_streamed", data))
