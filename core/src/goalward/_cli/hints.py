"""The commands that go on with a run, ready to paste into a shell."""

import json
import os
import shlex
from typing import Any, NamedTuple

from goalward._cli.budgets import larger_budget
from goalward._cli.forms import template
from goalward._cli.inputs import example_arguments
from goalward._declarations.blueprint import Blueprint, Need
from goalward._declarations.targets import starting_inputs
from goalward._declarations.vocabulary import Status
from goalward._execution.snapshot import Question, Run, Wait
from goalward._journal.events import root_of
from goalward._journal.payloads import RunStopped
from goalward._journal.wording import moment, spell_terms
from goalward._registry.settings import Settings


class Hint(NamedTuple):
    """What to do, and the command that does it."""

    advice: str
    command: str

    def __str__(self) -> str:
        return f"{self.advice}\n  {self.command}"


class Hints(NamedTuple):
    """The options of this command that the next one needs too."""

    targets: list[str] | None = None
    models: list[str] | None = None
    store: str | None = None

    def command(self, name: str, id: str, *arguments: str) -> str:
        """A command for a run or a question."""
        options = [word for target in self.targets or () for word in ("--target", target)]
        options += [word for model in self.models or () for word in ("--model", model)]
        # A variable may have been set for this one command.
        store = self.store or os.environ.get("GOALWARD_STORE")
        if store and Settings().redact(store) == store:
            options += ["--store", store]
        if not id.startswith("-"):
            return shlex.join(["goalward", name, id, *arguments, *options])
        flags = next((at for at, word in enumerate(arguments) if word.startswith("--")), None)
        before, after = arguments[:flags], arguments[len(arguments[:flags]) :]
        return shlex.join(["goalward", name, *after, *options, "--", id, *before])

    def after_interrupt(self, id: str) -> Hint:
        """For a run that was cut off."""
        return Hint("Go on with:", self.command("resume", id))

    def to_answer(self, question: Question) -> Hint:
        """For one question, with the values that an answer applies to."""
        if question.kind == "form":
            how, value = "Fill in the form, or answer no", template(question.schema)
        else:
            how, value = "Answer yes or no", "yes"
        advice = "\n".join([*spell_question(question), f"{how}:"])
        return Hint(advice, self.command("answer", question.id, value))

    def after_stop(self, run: Run[Any], blueprint: Blueprint, filled: list[str]) -> list[Hint]:
        """For a run that can go on, or has something left to undo.

        `filled` are the roles that have a model.
        """
        match run.status:
            case Status.WAITING:
                waits = (self._to_end(wait) for wait in run.waits)
                return [*map(self.to_answer, run.questions), *waits]
            case Status.DECLINED | Status.CANCELLED:
                cancel = self._replace(models=None).command("cancel", run.id)
                return [Hint("To undo what is left:", cancel)]
            case Status.STUCK:
                return [self._to_unstick(run, blueprint, filled)]
            case Status.FAILED:
                return [Hint("Fix the cause, then resume the run:", self.command("resume", run.id))]
            case Status.OVER_BUDGET:
                command = self.command("resume", run.id, *larger_budget(run))
                return [Hint("Resume the run with a larger budget:", command)]
            case Status.RUNNING:
                return [self.after_interrupt(run.id)]
        return []

    def _to_end(self, wait: Wait) -> Hint:
        until = f" until {moment(wait.until)}" if wait.until else ""
        if wait.signal:
            command = self.command("signal", wait.run_id, f"{wait.signal.split(' | ')[0]}={{…}}")
            return Hint(f"{wait.step} waits for the signal {wait.signal}{until}. Send it:", command)
        advice = f"{wait.step} waits{until}. Keep `goalward worker` running, or after then:"
        return Hint(advice, self.command("resume", root_of(wait.run_id)))

    def _to_unstick(self, run: Run[Any], blueprint: Blueprint, filled: list[str]) -> Hint:
        state = run._state
        causes = state.stop.get("causes", []) if state.stop else []
        has_goal = bool(state.target.steps) and state.target.steps[0] in blueprint.steps
        needs = starting_inputs(blueprint, state.target) if has_goal else []
        missing = [need for need in needs if need.required and not state.board.matching(need.keys)]
        arguments = example_arguments(missing)
        steps = (blueprint.steps[c["step"]] for c in causes if c["step"] in blueprint.steps)
        for role in dict.fromkeys(role for step in steps for role in blueprint.roles_of(step)):
            if role not in filled and ":" not in role:
                arguments += ["--model", f"{role}=PROVIDER:NAME".removeprefix("default=")]
        # A step that lacked a key or a server is sooner mended than stood in for.
        if not any(
            past.closed and past.closed.status == "unavailable" for past in state.past.values()
        ):
            arguments = arguments or example_arguments(_first_cure(state.stop, blueprint))
        advice = "Fill in what is missing" if arguments else "Fix the cause"
        return Hint(f"{advice}, then resume the run:", self.command("resume", run.id, *arguments))


def _first_cure(stop: RunStopped | None, blueprint: Blueprint) -> list[Need]:
    """Values that would be a way forward: those of a remedy, for a root cause or the deepest."""
    remedies = stop.get("remedies", []) if stop else []
    if remedies and remedies[0].keys() - {"provided"} == {"runs"}:
        return []  # A loop needs more rounds, and not a verdict that overrules its checks.
    curable = [cause for cause in (stop.get("causes", ()) if stop else ()) if "cure" in cause]
    ranked = [*(cause for cause in curable if cause["is_root"]), *reversed(curable)]
    needs = [need for step in blueprint.steps.values() for need in blueprint.needs_of(step)]
    sets = [r["give"] for r in remedies if "give" in r]
    cures = [cause["cure"] for cause in ranked][:1]
    keys = next((each for each in sets if {*cures} <= {*each}), cures)
    return [
        *{key: need for need in reversed(needs) for key in keys if need.keys[0] == key}.values()
    ]


def spell_question(question: Question) -> list[str]:
    """A question's message, and each of its values in full."""
    values = (
        f"  {name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in question.values.items()
    )
    terms = spell_terms(question.approver, question.expires_at)
    # The message may quote a value, whose lines must not pass for those of the list.
    message = "\n> ".join(question.message.splitlines())
    return [f"{question.id}: {message}{terms}", *values]
