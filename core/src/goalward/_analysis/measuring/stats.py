"""Adds up what each step of an agent has done, over many runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil
from statistics import fmean, median
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Blueprint, Call
from goalward._declarations.type_names import is_name_key
from goalward._declarations.values import Record
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import StepFinished
from goalward.views import StepView, TreeView

_WAITS = ("question", "timer", "signal", "budget")
_SLOW = 0.95


@dataclass(frozen=True)
class StepStats:
    """What a step has done in the stored runs. With no `runs`, its figures are `None`.

    `outcomes` counts the runs by the type returned, or as `"None"`, `"failed"`, `"unavailable"`,
    `"stuck"` or `"declined"`. One run in 20 takes longer than `slow_seconds`. `tokens` and `usd`
    are means that include subagents, and `usd` is also `None` if a model had no price.

    `declared_cost` is `None` for a function. `tuned_cost` is what plans count instead, in `unit`,
    if the setting `costs` has loaded any for the agent.
    """

    step: str
    runs: int = 0
    outcomes: Mapping[str, int] = field(default_factory=dict)
    median_seconds: float | None = None
    slow_seconds: float | None = None
    mean_seconds: float | None = None
    tokens: float | None = None
    usd: float | None = None
    declared_cost: float | None = None
    tuned_cost: float | None = None
    unit: str | None = None


class Opening(NamedTuple):
    """What a run was asked for, and the keys of each kind of input that it had."""

    goals: tuple[str, ...]
    goal_keys: tuple[str, ...]
    inputs: tuple[tuple[str, ...], ...]


class _Sample(NamedTuple):
    outcome: str
    seconds: float
    tokens: int
    usd: float | None


class Tally:
    """The ended steps of one agent's runs, at any depth of the trees that it is given."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.openings = Counter[Opening]()
        self._samples: dict[str, list[_Sample]] = {name: [] for name in blueprint.steps}

    def add(self, tree: TreeView) -> None:
        """Count a tree's runs of the agent."""
        for run in (run for run in tree.runs.values() if run.agent == self.blueprint.name):
            started = run.events[0].data
            inputs = sorted({_keys_of(record) for record in started["inputs"]})
            self.openings[Opening((*started["goals"],), (*started["goal_keys"],), (*inputs,))] += 1
            for view in run.steps.values():
                if step := self.blueprint.steps.get(view.name):
                    self._samples[step.name] += _samples_of(step, view)

    def stats(self, weights: Mapping[str, float], unit: str | None) -> dict[str, StepStats]:
        """The figures of each step, as declared. `weights` has the tuned costs."""
        return {
            name: _summed(step, self._samples[name], weights.get(name), unit)
            for name, step in self.blueprint.steps.items()
        }


def _keys_of(record: Record) -> tuple[str, ...]:
    """Its name comes first, if it has one."""
    return tuple(sorted(record["keys"], key=lambda key: not is_name_key(key)))


def _summed(
    step: Action, samples: list[_Sample], tuned: float | None, unit: str | None
) -> StepStats:
    declared = None if isinstance(step.cost, Call) else step.cost
    if not samples:
        return StepStats(step.name, declared_cost=declared, tuned_cost=tuned, unit=unit)
    seconds = sorted(sample.seconds for sample in samples)
    priced = [sample.usd for sample in samples if sample.usd is not None]
    return StepStats(
        step.name,
        runs=len(samples),
        outcomes=dict(Counter(sample.outcome for sample in samples).most_common()),
        median_seconds=median(seconds),
        slow_seconds=seconds[ceil(_SLOW * len(seconds)) - 1],
        mean_seconds=fmean(seconds),
        tokens=fmean(sample.tokens for sample in samples),
        usd=fmean(priced) if len(priced) == len(samples) else None,
        declared_cost=declared,
        tuned_cost=tuned,
        unit=unit,
    )


def _samples_of(step: Action, view: StepView) -> Iterator[_Sample]:
    """Retries are part of one run. A step that failed and was resumed has run twice."""
    seconds, since = 0.0, 0
    for each in view.tries:
        if each.ending is None or each.ended is None:
            return
        waits = (call for call in each.calls if call.kind in _WAITS)
        waited = sum(min(call.ended or each.ended, each.ended) - call.began for call in waits)
        seconds += max(each.ended - each.began - waited, 0)
        if outcome := _outcome(step, each.ending):
            calls = [e.data for e in _model_calls([view]) if since < e.seq < each.ending.seq]
            prices = [call.get("usd") for call in calls if call.get("tokens")]
            usd = None if None in prices else sum(filter(None, prices), 0.0)
            yield _Sample(outcome, seconds, sum(call.get("tokens", 0) for call in calls), usd)
            seconds, since = 0.0, each.ending.seq


def _outcome(step: Action, ending: Event) -> str | None:
    """There is none for a try that is retried or cancelled, or that older code gave."""
    match payload_of(ending):
        case "step_finished", finished:
            return "None" if finished.get("empty") else _branch(step, finished)
        case "step_failed", failed if failed["status"] != "cancelled":
            return failed["status"]
    return None


def _branch(step: Action, finished: StepFinished) -> str | None:
    """Of the branches that a result fits, the one that names its types most closely."""
    records = [record for record in finished["values"] if record]
    fitting = [
        ([record["keys"].index(product.keys[0]) for product, record in pairs], branch.label)
        for branch in step.branches
        if len(branch.products) == len(records)
        for pairs in [list(zip(branch.products, records, strict=True))]
        if all(product.keys[0] in record["keys"] for product, record in pairs)
    ]
    if not fitting and len(step.branches) == 1:
        return step.branches[0].label
    return min(fitting)[1] if fitting else None


def _model_calls(steps: Iterable[StepView]) -> Iterator[Event]:
    for step in steps:
        yield from (event for event in step.events if event.kind == "model_called")
        for child in step.children:
            yield from _model_calls([child.planning, *child.steps.values()])
