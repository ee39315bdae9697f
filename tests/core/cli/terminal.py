"""The command in a real pseudo-terminal, where Ctrl-C is a key."""

import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pty and signals")

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
_PATIENCE = 60


class Terminal:
    def __init__(self, *arguments, term="xterm"):
        import termios

        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        self.drawn, self._read = b"", 0
        variables = {"TERM": term, "PYTHONUTF8": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "goalward", *arguments],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | variables,
            start_new_session=True,
            preexec_fn=_take_the_terminal,  # noqa: PLW1509
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def read_until(self, text):
        """What has been drawn since the last call, up to the end of some text."""
        while text not in (screen := self._screen()[self._read :]):
            assert select.select([self._ours], [], [], _PATIENCE)[0], screen
            try:
                self.drawn += os.read(self._ours, 4096)
            except OSError:
                pytest.fail(f"It ended without {text!r}:\n{screen}")
        shown = screen[: screen.index(text) + len(text)]
        self._read += len(shown)
        return shown

    def wait(self):
        with suppress(OSError):  # how Linux ends a terminal's output
            while select.select([self._ours], [], [], _PATIENCE)[0] and (
                chunk := os.read(self._ours, 4096)
            ):
                self.drawn += chunk
        return self._process.wait(_PATIENCE)

    def _screen(self):
        return _ESCAPES.sub("", self.drawn.decode(errors="ignore"))


def _take_the_terminal():
    import fcntl
    import termios

    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # A test run in the background inherits SIGINT as ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
