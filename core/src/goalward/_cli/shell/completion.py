"""What Tab offers: commands, their options, agents, goals, inputs and the ids of runs."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from dataclasses import asdict

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from goalward._cli.shell.commands import COMMANDS
from goalward._cli.shell.desk import Desk
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import GoalwardError
from goalward._declarations.type_names import is_flag_key, label
from goalward._declarations.vocabulary import Budget

_RUNS_OFFERED = 20


class Completions(Completer):
    """A request is free text, so only commands are completed."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._runs: dict[str, str] = {}

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion]:
        """As `get_completions`, once the latest runs have been read from the store."""
        with suppress(GoalwardError):  # The command itself reports a store that can't be read.
            found = await self._desk.platform.summaries(limit=_RUNS_OFFERED)
            self._runs = {run.id: f"{run.agent} {run.status}" for run in found}
        for completion in self.get_completions(document, complete_event):
            yield completion

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        """The words that could finish the one at the cursor."""
        line = document.text_before_cursor.lstrip()
        typed = line.rpartition(" ")[2]
        if line.startswith("/") or not line:
            with suppress(GoalwardError):  # as with no agent picked, or one that is ill-defined
                for word, note in self._offers(line.removesuffix(typed).split(), typed).items():
                    if word.lower().startswith(typed.lower()):
                        yield Completion(word, -len(typed), display_meta=note)

    def _offers(self, before: list[str], typed: str) -> dict[str, str]:
        if not before:
            return {f"/{name}": command.help for name, command in COMMANDS.items()}
        if not (command := COMMANDS.get(before[0][1:])):
            return {}
        if typed.startswith("-"):
            return {flag: p.help for p in command.params for flag in p.opts if flag[:2] == "--"}
        if len(before) == 1 and any(p.metavar == "RUN" for p in command.params):
            return self._runs
        return dict.fromkeys(self._after(before[-1], typed), "")

    def _after(self, word: str, typed: str) -> Iterable[str]:
        desk = self._desk
        match word:
            case "/use" if (name := typed.rpartition(".")[0]) in desk.agents:
                return (f"{name}.{goal}" for goal in blueprint_of(desk.agents[name]).goals.steps)
            case "/use":
                return desk.agents
            case "/goal" | "--goal":
                return desk.blueprint.goals.steps
            case "--input" | "-i":
                return (f"{label(key)}=" for key in desk.blueprint.readers if not is_flag_key(key))
            case "--planner":
                return desk.platform.planners
            case "--budget":
                return (f"{name}=" for name in asdict(Budget()))
            case "/answer":
                return "yes", "no"
            case "/help":
                return COMMANDS
        return ()
