"""The prompt on a terminal, with its history."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.output import create_output

from goalward._cli import stored
from goalward._cli.output import harmless, say
from goalward._cli.shell.completion import Completions
from goalward._cli.shell.desk import Desk
from goalward._declarations.errors import GoalwardError
from goalward._platform.engines import MEMORY

_HISTORY = Path(stored.DEFAULT_STORE).with_name("history")


class _Abandoned(Exception):
    """Ctrl-C, which as a `KeyboardInterrupt` would stop the event loop."""


class Prompt:
    """It draws on stderr, and waits on the runs' own event loop, so tool groups stay served."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._screen = desk, create_output(sys.stderr)
        with create_app_session(output=self._screen):
            self._session: PromptSession[str] = PromptSession(
                history=_history(desk),
                completer=Completions(desk),
                complete_while_typing=False,
                reserve_space_for_menu=4,
                interrupt_exception=_Abandoned,
            )

    def read(self) -> str:
        """A line, which is empty if it was abandoned. Raises `EOFError` on Ctrl-D."""
        desk = self._desk
        name = ".".join(filter(None, [desk.agent or "goalward", desk.goal]))

        async def ask() -> str:
            with create_app_session(output=self._screen):
                message = [("bold", f"{harmless(name)}> ")]
                return await self._session.prompt_async([*message], set_exception_handler=False)

        try:
            return desk.runner.run(ask())
        except _Abandoned:
            return ""


def _history(desk: Desk) -> History:
    if desk.store != MEMORY:
        try:
            stored.prepare_default_store()
            return _PrivateHistory(_HISTORY.absolute(), desk.platform._host.redact)
        except (GoalwardError, OSError):
            say(f"warning: {_HISTORY} can't be written, so history lasts only until you leave.")
    return InMemoryHistory()


class _PrivateHistory(FileHistory):
    """Only its owner can read it. It keeps no line that has a secret, or starts with a space."""

    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        super().__init__(path)
        self._path, self._redact = path, redact
        self._make_private()

    def store_string(self, string: str) -> None:
        if not string.startswith(" ") and self._redact(string) == string:
            try:
                self._make_private()
                super().store_string(string)
            except OSError as error:
                say(f"warning: {_HISTORY} can't be written: {error.strerror}.")

    def _make_private(self) -> None:
        os.close(os.open(self._path, os.O_CREAT | os.O_RDWR | getattr(os, "O_NOFOLLOW", 0), 0o600))
        self._path.chmod(0o600)
