"""Reads lines, from a person or a pipe, and carries each one out."""

import sys
import traceback
from collections.abc import Callable
from difflib import get_close_matches

import typer

from goalward._cli.output import EXIT_CODES, INTERRUPTED, MISTAKE, located, say
from goalward._cli.shell.commands import COMMANDS, Leave, start
from goalward._cli.shell.desk import Desk
from goalward._cli.shell.words import split_words
from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._execution.failures import users_frame

_ALIASES = {"quit": "exit", "?": "help", "": "help"}


def converse(desk: Desk) -> int:
    """Go on until the input ends. Gives the exit code: for a pipe, that of its last line."""
    is_typed = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    read, code = _greeted(desk) if is_typed else _read_piped, 0
    while True:
        try:
            line = read().strip()
        except EOFError:
            return 0 if is_typed else code
        try:
            code = _carry_out(desk, line) if line else code
        except Leave:
            return 0 if is_typed else code
        except KeyboardInterrupt:
            if not is_typed:
                return INTERRUPTED


def _greeted(desk: Desk) -> Callable[[], str]:
    from goalward._cli.shell.prompt import Prompt

    first = "Type a request" if desk.agent else f"Pick an agent with /use: {', '.join(desk.agents)}"
    say(f"{first}. /help lists the commands, Tab completes, and Ctrl-D leaves.")
    return Prompt(desk).read


def _read_piped() -> str:
    if not (sys.stdin and (line := sys.stdin.buffer.readline())):
        raise EOFError
    return line.decode(errors="surrogateescape").removeprefix("\ufeff")


def _carry_out(desk: Desk, line: str) -> int:
    """A mistake, in the line or in the user's code, ends only that line."""
    try:
        return _obey(desk, line[1:]) if line.startswith("/") else start(desk, line)
    except typer.TyperException as error:
        say(f"{error.format_message()}\n/help {line[1:].split(maxsplit=1)[0]} says what it takes.")
    except GoalwardError as error:
        say(str(error))
    except (Leave, BrokenPipeError):
        raise
    except Exception as error:
        if not users_frame(traceback.extract_tb(error.__traceback__)):
            raise
        say(located(error))
        return EXIT_CODES[Status.FAILED]
    return MISTAKE


def _obey(desk: Desk, line: str) -> int:
    try:
        name, *arguments = split_words(line) or [""]
    except ValueError as error:
        raise GoalwardError(f"{error}. Quotes must come in pairs.") from None
    name = _ALIASES.get(name, name)
    if name not in COMMANDS:
        near = [f"Did you mean /{known}?" for known in get_close_matches(name, COMMANDS, n=1)]
        cure = near or ["/help lists them. For a request that starts with /, use /run."]
        raise GoalwardError(f"There is no command /{name}. {cure[0]}")
    code = COMMANDS[name].main(arguments, f"/{name}", standalone_mode=False, obj=desk)
    if code == INTERRUPTED:  # Typer has made an exit code of it.
        raise KeyboardInterrupt
    return code or 0
