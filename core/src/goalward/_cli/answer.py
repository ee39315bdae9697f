"""`goalward answer`."""

from typing import Annotated, Any

import typer

from goalward._cli import options, stored
from goalward._cli.driving import Session, form_of
from goalward._cli.forms import VERDICTS
from goalward._cli.hints import Hints
from goalward._cli.inputs import read_value
from goalward._cli.output import command
from goalward._declarations.errors import GoalwardError, InvalidAnswer, NotFound
from goalward._execution.snapshot import Run
from goalward._journal.events import root_of


def answer(
    question: Annotated[
        str,
        typer.Argument(metavar="QUESTION", help="Its id, or that of a run with one open question."),
    ],
    value: Annotated[
        str | None,
        typer.Argument(
            metavar="VALUE", help="yes, no, or a form's JSON or @file. A terminal asks for it."
        ),
    ] = None,
    decline: Annotated[
        bool, typer.Option("--decline", help="Decline it, even if no is an answer to its form.")
    ] = False,
    by: Annotated[
        str | None,
        typer.Option("--by", metavar="NAME", help="Who answers. By default, the login name."),
    ] = None,
    targets: stored.Targets = None,
    models: options.Models = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Answer a question, and go on with its run."""
    with command(as_json) as output:
        if by is not None and not (by.strip() and by.isprintable()):
            raise GoalwardError(f"--by takes a name, not {by!r}.")
        if decline and value is not None:
            raise GoalwardError("Give an answer or --decline, but not both.")
        platform, hints = (
            stored.open_platform(targets, models, store),
            Hints(targets, models, store),
        )
        session = Session(platform, hints, output, by)

        async def begin() -> None:
            id = await stored.find_run(platform, question)
            await give_answer(session, id, value, decline=decline)

        raise typer.Exit(session.drive(begin))


async def give_answer(
    session: Session, id: str, value: str | None, *, decline: bool = False
) -> None:
    """Answer a question, or a run's only one. With no value, have the session ask for it."""
    run = await session.take_up(root_of(id))
    meant = _questions_meant(id, run)
    still_open = [each for each in run.questions if each.id in meant]
    if decline and len(meant) == 1:
        await session.platform.decline(meant[0], by=session.by, wait=False)
    elif value is not None and len(meant) == 1:
        given = _read(value, meant[0], run)
        await session.platform.answer(meant[0], given, by=session.by, wait=False)
    elif not still_open:
        raise GoalwardError(f"{id} has no open question. The run is {run.status}.")
    elif value is None and not decline and session.output.is_interactive:
        session.first_question = meant[0]
    else:
        lack = (
            "Give the answer too."
            if value is None and not decline
            else "Say which question you mean."
        )
        raise GoalwardError(
            "\n".join([lack, *(str(session.hints.to_answer(q)) for q in still_open)])
        )


def _questions_meant(id: str, run: Run[Any]) -> list[str]:
    if id in run._tree.questions:
        return [id]
    if id not in run._tree.runs:
        still_open = ", ".join(question.id for question in run.questions) or "none"
        raise NotFound(f"There is no question {id}. The run's open questions: {still_open}.")
    return list(run._tree.runs[id].open_questions)


def _read(source: str, question_id: str, run: Run[Any]) -> Any:
    verdict = VERDICTS.get(source.strip().lower())
    if verdict is False:
        return False
    if form := form_of(question_id, run):
        return (
            True if form is bool and verdict else read_value(form, source, "The answer", exact=True)
        )
    if verdict is None and source.lstrip().startswith(("{", "@")):  # The result of a step in doubt.
        return read_value(dict, source, "The answer", exact=True)
    if verdict is None:
        raise InvalidAnswer(f"{question_id} is answered with yes or no, not with {source!r:.100}.")
    return True
