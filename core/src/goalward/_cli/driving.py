"""Follows a run until it can go no further, and on a terminal asks its questions in place."""

import asyncio
import getpass
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from goalward._cli.forms import Form, Refused, read_verdict
from goalward._cli.hints import Hints, spell_question
from goalward._cli.output import INTERRUPTED, Output, say
from goalward._cli.reporting import report
from goalward._cli.watching import watch
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.errors import GoalwardError, InvalidAnswer, NotFound, QuestionClosed
from goalward._declarations.vocabulary import Status
from goalward._execution.questions import DECLINE
from goalward._execution.snapshot import Question, Run
from goalward._kernel.state import FINAL
from goalward._platform.engines import MEMORY
from goalward._platform.platform import Platform

_IN_MEMORY = f"The run was kept in {MEMORY}, so it can't go on. Give it a store to keep it."


class Session:
    """One command's dealings with one run."""

    def __init__(
        self, platform: Platform, hints: Hints, output: Output, by: str | None = None
    ) -> None:
        self.platform, self.hints, self.output = platform, hints, output
        self.by = by or _login_name()
        self.id = ""
        self.first_question: str | None = None
        self.platform_stays_open = False
        self._seen = 0
        self._has_workers = False
        self._is_kept = platform._host.settings.store != MEMORY

    def drive(self, begin: Callable[[], Awaitable[object]]) -> int:
        """Call `begin`, which sets `id`, and see the run through. Gives the exit code."""
        try:
            with asyncio.Runner() as runner:
                try:
                    run = self.see_through(runner, begin)
                finally:
                    runner.run(self.platform.close())
        except KeyboardInterrupt:
            if not self.id:
                raise
            self.report_interrupt()
            return INTERRUPTED
        return self.conclude(run)

    def see_through(
        self, runner: asyncio.Runner, begin: Callable[[], Awaitable[object]]
    ) -> Run[Any]:
        """The run that `begin` sets going, once it can go no further."""
        run = runner.run(self._follow(begin))
        # Prompts come between turns of the loop, where Ctrl-C interrupts a read at once.
        while self.output.is_interactive and (question := self._next_question(run)):
            try:
                value = ask(question, run)
            except (EOFError, KeyboardInterrupt):
                say("")
                break
            run = runner.run(self._give(question, value))
        return run

    def conclude(self, run: Run[Any]) -> int:
        """Report on a run that has stopped. Gives the exit code."""
        if run._tree.is_final:
            return report(run, self.output)
        if not (self._is_kept or self.platform_stays_open):
            return report(run, self.output, _IN_MEMORY)
        hints = self.hints.after_stop(run, self.blueprint(run), self.platform._host.models.roles)
        return report(run, self.output, *hints)

    def report_interrupt(self) -> None:
        """Say how to go on with the run, now that its platform is closed."""
        hint = self.hints.after_interrupt(self.id)
        if self._has_workers:
            hint = hint._replace(advice="The workers go on with the run. Follow it with:")
        say(f"Interrupted. {hint if self._is_kept else _IN_MEMORY}")
        commands = [hint.command] if self._is_kept else []
        self.output.result(None, {"error": "Interrupted.", "id": self.id, "next": commands})

    async def take_up(self, id: str) -> Run[Any]:
        """A stored run, once it is sure that its code is at hand."""
        run = await self.platform.get(id)
        if run.status is Status.COMPLETED or not run._tree.is_final:
            require_code(self.platform, run, self.hints.targets)
        if run.status not in FINAL:
            self._warn_of_lost_models(run)
        self.id, self._seen = run.id, run._moment.seq
        return run

    def blueprint(self, run: Run[Any]) -> Blueprint:
        """The steps and types of a run's agent."""
        return self.platform._host.bind_again(run._state).blueprint

    async def _follow(self, begin: Callable[[], Awaitable[object]]) -> Run[Any]:
        self._has_workers = self.platform._runner.has_workers
        if self._has_workers and self.hints.models:
            raise GoalwardError("On this store, workers choose the models. Give --model to them.")
        await begin()
        await watch(self.platform.events(self.id), self._seen)
        run = await self.platform.wait(self.id)
        self._seen = run._moment.seq
        return run

    async def _give(self, question: Question, value: Any) -> Run[Any]:
        async def answer() -> None:
            try:
                await self.platform._runner.answer(question.id, value, self.by)
            except (InvalidAnswer, QuestionClosed) as error:
                say(str(error))

        return await self._follow(answer)

    def _next_question(self, run: Run[Any]) -> Question | None:
        chosen = [question for question in run.questions if question.id == self.first_question]
        return next(iter(chosen or run.questions), None)

    def _warn_of_lost_models(self, run: Run[Any]) -> None:
        had = next((e.data["models"] for e in reversed(run.events) if "models" in e.data), ())
        for role in had:
            if role not in self.platform._host.models.roles and ":" not in role:
                say(f'warning: the run had a model for the role "{role}". Set it with --model.')


def require_code(platform: Platform, run: Run[Any], targets: list[str] | None) -> None:
    """Raise unless a platform has the agents of a run and of its unfinished children."""
    try:
        platform._host.agent(run.agent)
    except NotFound:
        given = targets or platform._host.settings._core.targets
        where = f"is not in {', '.join(given)}" if given else "is needed, and no target is set"
        raise NotFound(
            f"The code of {run.agent} {where}. Pass --target with the file or module that "
            "has it, or list that under `targets` in goalward.toml."
        ) from None
    for child in run.children:
        if child.status in (Status.RUNNING, Status.WAITING, Status.OVER_BUDGET):
            require_code(platform, child, targets)


def ask(question: Question, run: Run[Any]) -> Any:
    """A person's answer to a question, or `DECLINE`."""
    say("\n".join(["", *spell_question(question)]))
    with suppress(Refused):
        if question.kind == "form":
            return Form(question.schema, form_of(question.id, run)).fill()
        return read_verdict("Run it again?" if question.kind == "doubt" else "Approve?")
    return DECLINE


def form_of(question_id: str, run: Run[Any]) -> Any:
    """The type that a question asks for, or `None` if it takes yes or no."""
    asked = run._tree.questions[question_id]
    if asked.data["kind"] != "form":
        return None
    if asked.data.get("flat"):
        return dict
    return run._types_of(run._tree.runs[asked.run_id]).find(asked.data["type"])


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
