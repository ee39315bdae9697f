"""The shell's commands. Each is parsed as a command line of its own."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from goalward._cli import options
from goalward._cli.answer import give_answer
from goalward._cli.budgets import read_budget
from goalward._cli.driving import Session
from goalward._cli.output import say
from goalward._cli.resume import go_on
from goalward._cli.runs import runs_table
from goalward._cli.shell import views
from goalward._cli.shell.desk import Desk
from goalward._cli.shell.requests import inputs_for, starts_from
from goalward._cli.show import report_on, was_cut_off
from goalward._cli.signal import Key, Signal, send_signal
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import GoalwardError, NotFound, suggest
from goalward._declarations.targets import find_target
from goalward._platform.addressing import owner_of

_RUNS_LISTED = 20

_Run = Annotated[str | None, typer.Argument(metavar="RUN", help="By default, the last run.")]
_Words = Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What the user says.")]

_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Leave(Exception):
    """The person has had enough."""


def start(
    desk: Desk,
    text: str | None,
    inputs: list[str] | None = None,
    goal: str | None = None,
    planner: str | None = None,
    limits: list[str] | None = None,
) -> int:
    """Run the chosen agent, and give the exit code of the run."""
    blueprint, goal = desk.blueprint, goal or desk.goal
    budget = read_budget(limits, desk.platform._host.settings._core.budget)
    given = inputs_for(blueprint, text, inputs, goal, may_ask=desk.output.is_interactive)

    async def begin(session: Session) -> None:
        agent = desk.agents[blueprint.name]
        run = await desk.platform.start(agent, *given, goal=goal, planner=planner, budget=budget)
        session.id = run.id

    return desk.drive(begin)


@_app.command()
def agents(ctx: typer.Context) -> None:
    """List the agents, their goals, and what each goal starts from."""
    desk: Desk = ctx.obj
    lines = []
    for name, agent in desk.agents.items():
        blueprint = blueprint_of(agent)
        mark = "*" if name == desk.agent else " "
        lines.append(f"{mark} {name}  {blueprint.description}".rstrip())
        lines += [f"    {goal}: {starts_from(blueprint, goal)}" for goal in blueprint.goals.steps]
    _print(desk, lines)


@_app.command()
def use(ctx: typer.Context, name: Annotated[str, typer.Argument(metavar="AGENT[.GOAL]")]) -> None:
    """Pick the agent, and perhaps the goal, for the requests that follow."""
    desk: Desk = ctx.obj
    if name in desk.agents:
        desk.agent, desk.goal = name, None
    else:
        owner = blueprint_of(owner_of(desk.agents, name)).name
        desk.agent, desk.goal = owner, name.rpartition(".")[2]


@_app.command()
def goal(
    ctx: typer.Context, name: Annotated[str | None, typer.Argument(metavar="NAME")] = None
) -> None:
    """Pick the goal, output or type to reach. With none, the planner picks."""
    desk: Desk = ctx.obj
    find_target(desk.blueprint, name)
    desk.goal = name and name.removeprefix(f"{desk.agent}.")


@_app.command()
def run(
    ctx: typer.Context,
    words: _Words = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    planner: options.Planner = None,
    limits: options.Limits = None,
) -> int:
    """Run the agent with typed inputs. Those that are missing are asked for."""
    return start(ctx.obj, " ".join(words) if words else None, inputs, goal, planner, limits)


@_app.command()
def answer(
    ctx: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[QUESTION] VALUE")] = None,
) -> int:
    """Answer an open question, by default the last run's."""
    desk: Desk = ctx.obj
    match words or []:
        case [question, value]:
            asked: tuple[str | None, str | None] = question, value
        case [word]:
            is_id = "~q" in word and not word.startswith(("{", "[", '"', "@"))
            asked = (word, None) if is_id else (None, word)
        case []:
            asked = None, None
        case _:
            raise GoalwardError("/answer takes one value. Put single quotes around JSON.")

    async def begin(session: Session) -> None:
        await give_answer(session, await desk.find(asked[0]), asked[1])

    return desk.drive(begin)


@_app.command()
def signal(ctx: typer.Context, value: Signal, run: _Run = None, key: Key = None) -> int:
    """Give a run a value that it waits for."""
    desk: Desk = ctx.obj

    async def begin(session: Session) -> None:
        await send_signal(session, await desk.find(run), value, key)

    return desk.drive(begin)


@_app.command()
def resume(
    ctx: typer.Context,
    run: _Run = None,
    words: _Words = None,
    inputs: options.Inputs = None,
    limits: options.Limits = None,
) -> int:
    """Go on with a run that is interrupted, stuck, failed or over budget."""
    desk: Desk = ctx.obj

    async def begin(session: Session) -> None:
        text = " ".join(words) if words else None
        await go_on(session, await desk.find(run), text, inputs, limits)

    return desk.drive(begin)


@_app.command()
def cancel(ctx: typer.Context, run: _Run = None) -> None:
    """End a run for good."""
    desk: Desk = ctx.obj
    ended = desk.runner.run(desk.platform.cancel(desk.run(run).id))
    say(f"The run {ended.id} is {ended.status}.")
    for line in ended._state.stop.get("effects", ()) if ended._state.stop else ():
        say(line)


@_app.command()
def runs(ctx: typer.Context) -> None:
    """List the latest runs."""
    desk: Desk = ctx.obj
    found = desk.runner.run(desk.platform.summaries(limit=_RUNS_LISTED))
    _print(desk, [runs_table(found) if found else "There are no runs."])


@_app.command()
def show(ctx: typer.Context, run: _Run = None) -> None:
    """Tell what a run did, and why."""
    desk: Desk = ctx.obj
    found = desk.run(run)
    _print(desk, report_on(found, desk.runner.run(was_cut_off(desk.platform, found.id))))


@_app.command()
def plan(ctx: typer.Context, run: _Run = None) -> None:
    """Show a run's plans, and the steps that it took."""
    _print(ctx.obj, views.plans(ctx.obj.run(run)))


@_app.command()
def blackboard(ctx: typer.Context, run: _Run = None) -> None:
    """Show a run's values, flags and conditions."""
    _print(ctx.obj, views.blackboard(ctx.obj.run(run)))


@_app.command()
def tools(ctx: typer.Context, run: _Run = None) -> None:
    """Show the tools that a run offered to models, and its tool calls."""
    _print(ctx.obj, views.tools(ctx.obj.run(run)))


@_app.command()
def models(ctx: typer.Context, run: _Run = None) -> None:
    """Show a run's model calls, tokens and cost."""
    _print(ctx.obj, views.models(ctx.obj.run(run)))


@_app.command("help")
def help_(
    ctx: typer.Context, name: Annotated[str | None, typer.Argument(metavar="COMMAND")] = None
) -> None:
    """List the commands, or the options of one."""
    if name is None:
        rows = [(_usage(name, command), command.help) for name, command in COMMANDS.items()]
        opening = "A line that doesn't start with / is a request: the agent's UserInput."
        _print(ctx.obj, [opening, *views.table(rows)])
    elif (name := name.removeprefix("/")) in COMMANDS:
        COMMANDS[name].main(["--help"], f"/{name}", standalone_mode=False)
    else:
        raise NotFound(f"There is no command /{name}. {suggest(name, COMMANDS)}")


@_app.command("exit")
def exit_() -> None:
    """Leave, as Ctrl-D does."""
    raise Leave


def _usage(name: str, command: Any) -> str:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    words = [p.metavar if p.required else f"[{p.metavar}]" for p in arguments]
    return " ".join([f"/{name}", *words, *["[OPTIONS]"] * (arguments != command.params)])


def _print(desk: Desk, lines: Iterable[str]) -> None:
    desk.output.result("\n".join(lines), None)


COMMANDS: dict[str, Any] = dict(typer.main.get_group(_app).commands)
