"""The `goalward` command."""

import atexit
import os
import sys
from contextlib import suppress

from goalward._cli.app import app
from goalward._tools.threads import any_still_running


def main() -> None:
    """Run the command that the arguments name."""
    try:
        app(prog_name="goalward")
    except SystemExit as end:
        # Python would wait for an action that timed out or was interrupted, perhaps forever.
        if any_still_running() and isinstance(end.code, int):
            atexit._run_exitfuncs()  # Plugins have things to flush, such as spans.
            with suppress(OSError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(end.code)
        raise
