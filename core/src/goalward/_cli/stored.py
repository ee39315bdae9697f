"""Finds the store, a run in it, and the code that the run needs."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from goalward._cli.roles import read_roles
from goalward._cli.targets import Loaded, load
from goalward._declarations.errors import GoalwardError, NotFound
from goalward._journal.events import ID_SEPARATOR
from goalward._platform.platform import Platform
from goalward._registry.settings import Settings

DEFAULT_STORE = ".goalward/runs.db"
_MATCHES_LISTED = 10

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or a unique prefix of it.")]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        "-t",
        metavar="TARGET",
        help="The file or module that has the run's agents. Repeatable.",
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="STORE",
        help=f"The file or URL for runs, instead of {DEFAULT_STORE}. :memory: keeps none.",
    ),
]


def store_in_use(store: str | None) -> str:
    """What `--store` says, or else the settings, or else the default."""
    if store == "":
        raise GoalwardError("--store is empty. Give a path, or :memory: to keep no runs.")
    return store or Settings().store or DEFAULT_STORE


def prepare_default_store() -> None:
    """Journals hold prompts and values, so keep the folder from other users and from Git."""
    folder = Path(DEFAULT_STORE).parent
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (ignore := folder / ".gitignore").exists():
            folder.chmod(0o700)
            ignore.write_text("*\n", "utf-8")
    except OSError as error:
        raise GoalwardError(
            f"Runs can't be kept in {folder.absolute()}: {error.strerror}. "
            "Pass --store with another path, or --store :memory: to keep none."
        ) from None


def open_store(store: str | None) -> Platform:
    """A platform that loads none of the agents' code."""
    return Platform(store=store_in_use(store))


def open_platform(
    targets: list[str] | None, models: list[str] | None, store: str | None
) -> Platform:
    """A platform that can go on with stored runs."""
    found = load_targets(targets)
    return Platform(**found, models=read_roles(models, found["agents"]), store=store_in_use(store))


def open_targets(
    targets: list[str] | None = None, models: list[str] | None = None, store: str | None = None
) -> Platform:
    """A platform that serves the targets' agents and tool groups, given the options' values.

    With no targets or store, it has those of the settings, or else none and the default store.
    """
    found = load_targets(targets, to_serve=True)
    where, roles = store_in_use(store), read_roles(models, found["agents"])
    if where == DEFAULT_STORE:
        prepare_default_store()
    return Platform(**found, models=roles, store=where)


def meant_by(target: str) -> list[str]:
    """The agent that a target names, or else those of its own that no other in it starts."""
    return list(load(target).meant)


def settings_of(platform: Platform) -> Settings:
    """The settings that a platform runs under, for reading a plugin's section of them."""
    return platform._host.settings


def load_targets(targets: list[str] | None, *, to_serve: bool = False) -> dict[str, Any]:
    """The contents of `--target`, or else of the `targets` setting."""
    loaded = [load(target) for target in targets or Settings()._core.targets]
    return contents_of(loaded, to_serve=to_serve)


def contents_of(loaded: list[Loaded], *, to_serve: bool = False) -> dict[str, Any]:
    """The `agents`, `tool_groups` and `provides` of some targets, each once."""
    chosen = (each.to_serve() if to_serve else each.agents.values() for each in loaded)
    agents = {id(agent): agent for each in chosen for agent in each}
    groups = {id(group): group for each in loaded for group in each.tool_groups}
    # An instance in one target stands in for its class in another.
    instantiated = {id(type(agent)) for agent in agents.values()}
    return {
        "agents": [agent for key, agent in agents.items() if key not in instantiated],
        "tool_groups": [*groups.values()],
        "provides": {form: make for each in loaded for form, make in each.provides.items()},
    }


async def find_run(platform: Platform, prefix: str) -> str:
    """The whole id. The suffix of a child or a question, as in `7f3a~q1`, is kept."""
    start, separator, suffix = prefix.partition(ID_SEPARATOR)
    if not start or not prefix.isprintable():
        raise NotFound(f"{prefix!r} is not the id of a run. `goalward runs` lists them.")
    found = await platform.summaries(prefix=start, limit=_MATCHES_LISTED + 1)
    if not found:
        with suppress(NotFound):  # An engine's lists may lag.
            await platform.get(start)
            return prefix
        store = platform._host.redact(str(platform._host.settings.store))
        raise NotFound(f"There is no run {start} in {store}. `goalward runs` lists them.")
    if len(found) == 1:
        return f"{found[0].id}{separator}{suffix}"
    try:
        await platform.get(start)
    except NotFound:
        lines = [f"  {run.id}  {run.agent}  {run.status}" for run in found[:_MATCHES_LISTED]]
        more = ["  …"] * (len(found) > _MATCHES_LISTED)
        heading = f"Several runs start with {start}. Give more of the id:"
        raise NotFound("\n".join([heading, *lines, *more])) from None
    return prefix
