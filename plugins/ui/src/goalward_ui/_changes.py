"""What a person can do to runs from the page. Each returns once the change is recorded."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from goalward import Budget, GoalwardError, NotFound, Platform, Run, Status
from goalward.commands import Chart, Validated
from goalward_ui._agents import Agents, Name
from goalward_ui._drafts import Drafts
from goalward_ui._forms.form import Form, Refusal
from goalward_ui._forms.reading import Problem
from goalward_ui._inbox.cards import form_for
from goalward_ui._inbox.index import Index
from goalward_ui._resuming import Limits, advice_for, check_is_raised, limits_of, spending
from goalward_ui._trees import Trees, root_of
from goalward_ui._wire import Asked, Id


class Subject(Name):
    """A goal, or any goal. With a `run`, a value node that it may be resumed with."""

    subject: str | None = None
    run: str | None = None


class Filled(Asked):
    has_decimal_comma: bool = False

    def value_of(self, form: Form, draft: Any) -> Any:
        """What a draft in this request stands for."""
        return form.read(draft, has_decimal_comma=self.has_decimal_comma)


class Start(Name, Filled):
    """The page chooses the `id`, so that sending a start again doesn't make a second run."""

    id: str | None = None
    goal: str | None = None
    draft: Any


class Answer(Id, Filled):
    """With neither a `draft` nor `decline`, it is a yes."""

    draft: Any = None
    decline: bool = False


class Resume(Id, Filled):
    """`drafts` has one for each value node that is given, and perhaps one for `budget`."""

    drafts: dict[str, Any] = {}  # noqa: RUF012


class Changes:
    """A run that is started, answered or resumed here goes on in this process."""

    def __init__(
        self, platform: Platform, agents: Agents, trees: Trees, index: Index, drafts: Drafts
    ) -> None:
        self._platform, self._agents, self._trees = platform, agents, trees
        self._index, self._drafts = index, drafts

    async def form(self, asked: Subject) -> dict[str, Any]:
        """The form for some inputs. An agent's goals share one draft, as they share inputs."""
        form = Form(self._agents.chart(asked.agent).input_type(asked.subject))
        form.name_defaults(self._agents.defaults(asked.agent))
        key = f"resume {asked.run} {asked.subject}" if asked.run else f"start {asked.agent}"
        return self._drafts.offer(form, key)

    async def start(self, asked: Start) -> dict[str, str]:
        """Start a run from a filled form."""
        inputs = _inputs(self._agents.chart(asked.agent), asked.goal, asked.draft, asked)
        return _brief(
            await self._platform.start(asked.agent, *inputs, goal=asked.goal, id=asked.id)
        )

    async def answer(self, asked: Answer) -> dict[str, str]:
        """Answer a question, in the name of the user who started the page."""
        tree, by = await self._trees.of(asked.id), _login_name()
        try:
            if asked.decline:
                run = await self._platform.decline(asked.id, by=by, wait=False)
            elif "draft" in asked.model_fields_set and asked.id in tree.questions:
                if not (form := await form_for(self._platform, tree.questions[asked.id])):
                    raise GoalwardError(f"{asked.id} has no form. It takes a yes or a no.")
                value = Validated(asked.value_of(form, asked.draft))
                run = await self._platform.answer(asked.id, value, by=by, wait=False)
            else:
                run = await self._platform.answer(asked.id, True, by=by, wait=False)
        except NotFound:
            # If it is the code that is missing, this says what to do.
            self._agents.chart(tree.root.agent)
            raise
        finally:
            await self._index.read(root_of(asked.id))
        return _brief(run)

    async def needs(self, asked: Id) -> dict[str, Any]:
        """The `values` that a run can be resumed with, the advised first, and its `budget`."""
        tree, run = await self._trees.of(asked.id), await self._platform.get(asked.id)
        advice = advice_for(tree.root)
        nodes = {n["id"]: n for n in self._agents.described(run.agent)["nodes"]}
        values = [
            {"id": id, "label": nodes[id]["label"], "is_advised": id in advice}
            | {"is_first": advice.get(id, False)}
            for id in dict.fromkeys([*advice, *sorted(nodes, key=str.casefold)])
            if id in nodes and nodes[id]["kind"] == "value"
        ]
        budget = None
        if run.status is Status.OVER_BUDGET:
            form = Form(Limits)
            budget = {"draft": form.draft_of(limits_of(tree))}
            budget |= self._drafts.offer(form, f"budget {run.id} {tree.last.seq}")
        return {"values": values, "budget": budget, **self._agents.prospects(tree)}

    async def resume(self, asked: Resume) -> dict[str, str]:
        """Resume a run. If any of its forms is wrong, nothing is given."""
        tree, run = await self._trees.of(asked.id), await self._platform.get(asked.id)
        chart = self._agents.chart(run.agent)
        inputs: list[object] = []
        problems: list[Problem] = []
        budget: Budget | None = None
        for name, draft in asked.drafts.items():
            with _gathering(problems, name):
                if name == "budget":
                    limits = asked.value_of(Form(Limits), draft)
                    check_is_raised(limits, [s for s in spending(tree, run) if s["is_spent"]])
                    budget = limits.as_budget()
                else:
                    inputs += _inputs(chart, name, draft, asked)
        if problems:
            raise Refusal(problems)
        return _brief(await self._platform.resume(asked.id, *inputs, budget=budget, wait=False))

    async def cancel(self, asked: Id) -> dict[str, str]:
        """Cancel a run. That needs its code only if there is something to undo."""
        return _brief(await self._platform.cancel(asked.id))


def _inputs(chart: Chart, subject: str | None, draft: Any, asked: Filled) -> list[object]:
    return chart.inputs(subject, Validated(asked.value_of(Form(chart.input_type(subject)), draft)))


@contextmanager
def _gathering(problems: list[Problem], name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        problems += refusal.within(name)


def _brief(run: Run[Any]) -> dict[str, str]:
    return {"id": run.id, "status": run.status}


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
