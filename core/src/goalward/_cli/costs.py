"""`goalward stats` and `goalward tune`."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from goalward._analysis.measuring.stats import StepStats, Tally
from goalward._analysis.measuring.tuning import PlanChange, Tuning, tuning_of
from goalward._cli import options, stored, targets
from goalward._cli.output import command, say, table
from goalward._declarations.agents import declaration_of
from goalward._declarations.errors import GoalwardError
from goalward._declarations.family import descendants
from goalward._journal.payloads import Costs
from goalward._journal.wording import listed
from goalward._platform.measuring import LEAST_RUNS, RUNS_READ, checked_unit, stats_in
from goalward._platform.platform import Platform
from goalward._registry.costs_file import costs_text, read_costs
from goalward._registry.settings import Settings

_DEFAULT_FILE = "goalward.costs.toml"

Limit = Annotated[
    int,
    typer.Option("--limit", metavar="N", min=1, max=10**9, help="How many recent runs to read."),
]


def stats(
    target: options.Target,
    limit: Limit = RUNS_READ,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show each step's runs, outcomes, times, tokens and dollars."""

    async def read() -> dict[str, dict[str, StepStats]]:
        loaded = targets.load(target)
        async with loaded.platform(None, stored.store_in_use(store)) as platform:
            found = await _tallies(platform, loaded, limit)
            costs_of = platform._host.costs_of
            return {t.blueprint.name: stats_in(t, costs_of(t.blueprint)) for t in found.values()}

    with command(as_json) as output:
        found = asyncio.run(read())
        data = {name: [*map(asdict, steps.values())] for name, steps in found.items()}
        text = "\n\n".join(f"{name}\n{_stats_table(steps)}" for name, steps in found.items())
        output.result(text, {"agents": data})
        if not any(step.runs for steps in found.values() for step in steps.values()):
            say(_no_runs(target, store))


def tune(
    target: options.Target,
    unit: Annotated[str, typer.Option("--for", metavar="usd|seconds", help="What to lower.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help=f"Where to write, instead of {_DEFAULT_FILE}."),
    ] = None,
    min_runs: Annotated[
        int, typer.Option("--min-runs", metavar="N", min=1, help="The runs that a step needs.")
    ] = LEAST_RUNS,
    limit: Limit = RUNS_READ,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Write measured costs to a file, and show which plans they would change."""

    async def measure(now: Mapping[str, Costs]) -> list[Tuning]:
        checked, loaded = checked_unit(unit.lower(), min_runs), targets.load(target)
        async with loaded.platform(None, stored.store_in_use(store)) as platform:
            host, found = platform._host, await _tallies(platform, loaded, limit)
            return [
                await tuning_of(host, host.bind(name), tally, checked, min_runs, now.get(name))
                for name, tally in found.items()
                if tally.openings
            ]

    with command(as_json) as output:
        setting = Settings()._core.costs
        path = out or Path(setting or _DEFAULT_FILE)
        in_use = read_costs(Path(setting)) if setting and Path(setting).exists() else {}
        if not (tunings := asyncio.run(measure(in_use))):
            raise GoalwardError(f"{_no_runs(target, store)} Nothing was written.")
        _write(path, tunings)
        is_loaded = setting and Path(setting).resolve() == path.resolve()
        output.result(
            "\n".join(line for tuning in tunings for line in _report(tuning)),
            {"file": str(path), "agents": {t.agent: _as_data(t) for t in tunings}},
        )
        say(
            f"Wrote {path}. New runs will plan by it, as the setting `costs` names it."
            if is_loaded
            else f"Wrote {path}. To plan by it, put costs = {path.as_posix()!r} in goalward.toml."
        )


async def _tallies(platform: Platform, loaded: targets.Loaded, limit: int) -> dict[str, Tally]:
    """Those of the agents that a target means, and of their subagents."""
    family = (each for agent in loaded.meant.values() for each in (agent, *descendants(agent)))
    agents = {declaration_of(agent).name: agent for agent in family}
    found = await platform._tallies((loaded.agents.get(n, a) for n, a in agents.items()), limit)
    return dict(zip(agents, found, strict=True))


def _no_runs(target: str, store: str | None) -> str:
    where = Settings().redact(stored.store_in_use(store))
    return f"No step of {target} has run in {where}. Run it first, or name another --store."


def _write(path: Path, tunings: list[Tuning]) -> None:
    """What the file has for other agents stays, as does what nothing would replace."""
    costs = read_costs(path) if path.exists() else {}
    kept = {}
    for tuning in tunings:
        if tuning._costs["steps"] or not costs.get(tuning.agent, tuning._costs)["steps"]:
            costs[tuning.agent], kept[tuning.agent] = tuning._costs, tuning.kept
        else:
            say(f"{tuning.agent} keeps its figures in {path}, as no step has a new one.")
    try:
        path.write_text(costs_text(costs, kept), "utf-8")
    except OSError as error:
        raise GoalwardError(
            f"{path} can't be written: {error.strerror}. Name another file with --out."
        ) from None


def _stats_table(steps: Mapping[str, StepStats]) -> str:
    is_tuned = any(step.unit for step in steps.values())
    rows = [("STEP", "RUNS", "MEDIAN", "SLOW", "TOKENS", "USD", "COST", "TUNED", "OUTCOMES")]
    rows += [
        (
            step.step,
            str(step.runs),
            _seconds(step.median_seconds),
            _seconds(step.slow_seconds),
            "-" if step.tokens is None else f"{step.tokens:.0f}",
            "unpriced" if step.runs and step.usd is None else _number(step.usd),
            "function" if step.declared_cost is None else f"{step.declared_cost:g}",
            _number(step.tuned_cost and round(step.tuned_cost, 6)),
            ", ".join(f"{name} {n / step.runs:.0%}" for name, n in step.outcomes.items()),
        )
        for step in steps.values()
    ]
    return table(rows if is_tuned else [(*row[:7], row[8]) for row in rows])


def _report(tuning: Tuning) -> Iterator[str]:
    yield tuning.agent
    for change in tuning.changes:
        yield from (f"  {line}" for line in _change(change, tuning.unit))
    if not tuning.changes:
        yield "  No plan would change."
    for why in dict.fromkeys(tuning.kept.values()):
        steps = [step for step, each in tuning.kept.items() if each == why]
        keeps = "keep their declared places" if steps[1:] else "keeps its declared place"
        yield f"  {listed(steps)} {keeps}: {why}."


def _change(change: PlanChange, unit: str) -> Iterator[str]:
    given = f" from {listed(change.inputs)}" if change.inputs else ""
    yield f"To {listed(change.goals, 'or')}{given} ({change.runs} run{'s' * (change.runs != 1)}):"
    yield f"  now    {' → '.join(change.before)}"
    same = " (with other fallbacks)" * (change.before == change.after)
    yield f"  tuned  {' → '.join(change.after)}{same}"
    before, after = change.cost_before, change.cost_after
    amounts = f"{_number(after)} {unit} a run, against {_number(before)}"
    saving = "no saving" if after == before else "it would cost more"
    saving = f"a saving of {1 - after / before:.0%}" if after < before else saving
    yield f"  Expect {amounts}: {saving}."
    for step in change.unmeasured:
        yield f"  That counts {step} as free, since it has no measured cost."


def _as_data(tuning: Tuning) -> dict[str, object]:
    changes = [*map(asdict, tuning.changes)]
    return {**tuning._costs, "kept": dict(tuning.kept), "changes": changes}


def _number(number: float | None) -> str:
    return "-" if number is None else f"{float(f'{number:.3g}'):.9f}".rstrip("0").rstrip(".")


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
