"""Checks a signal against the types that a run and its subagents may wait for."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from inspect import isfunction
from itertools import islice
from typing import Any

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.codec import BadValue
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError
from goalward._declarations.family import descendants
from goalward._declarations.forms import alternatives, runtime_class
from goalward._declarations.incoming import validated
from goalward._declarations.mentions import mentioned_by, names_in
from goalward._declarations.values import Record, make_record
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.wording import listed
from goalward._kernel.state import RunState, TreeState

_LOOKED_AT = 100
_OTHER_WAITS = {"confirm", "form", "time"}


def signal_record(tree: OpenTree, run: RunState, value: object) -> Record:
    """A value as the journal keeps it. A dict is JSON: `{"Type": {…}}`, or the fields alone."""
    forms = signal_types(tree.agents, tree.state, run)
    name = next((n for n, (form, _) in forms.items() if _is_of(value, form)), None)
    if name is None and isinstance(value, dict):
        if len(value) == 1 and (only := next(iter(value))) in forms:
            name, value = only, value[only]
        elif len(forms) == 1:
            [name] = forms
        if name is not None:
            value = validated(forms[name][0], value, f"The signal {name}")
    if name is None:
        cure = ' Name the type of JSON: {"Type": {…}}.' * (isinstance(value, dict) and bool(forms))
        raise GoalwardError(never_awaited(run, type(value).__name__, forms) + cure)
    form, blueprint = forms[name]
    try:
        return make_record(value, form, None, blueprint.types)
    except BadValue as error:
        raise BadValue(f"The signal can't be kept. {error}") from None


def signal_types(
    agents: TreeAgents, tree: TreeState, run: RunState
) -> dict[str, tuple[Any, Blueprint]]:
    """By name, each type that a run or its subagents may wait for, and an agent that does."""
    return {b.types.name(form): (form, b) for b, form in _awaited_within(agents, tree, run)}


def never_awaited(run: RunState, name: str, awaited: Collection[str]) -> str:
    """The refusal of a signal's type."""
    others = f"only for {listed(awaited, 'or')}" if awaited else "nor for any other"
    return f"{run.path[-1]} never waits for a signal of type {name}, {others}."


def _is_of(value: object, form: Any) -> bool:
    cls = runtime_class(form)
    return cls is not None and isinstance(value, cls)


def _awaited_within(
    agents: TreeAgents, tree: TreeState, run: RunState
) -> Iterator[tuple[Blueprint, Any]]:
    agent = agents.of(run)
    blueprints = [agent.blueprint]
    for child in descendants(agent.source):
        with suppress(DefinitionError):  # It is reported when that agent is run or checked.
            blueprints.append(blueprint_of(child))
    # A subagent that no code names is known only once it waits.
    waiting = (asked.run_id for asked in islice(run.open_questions.values(), _LOOKED_AT))
    runs = {tuple(each.path): each for each in map(tree.runs.get, waiting) if each}
    blueprints += (agents.of(each).blueprint for each in runs.values())
    for blueprint in dict.fromkeys(blueprints):
        for step in filter(_may_wait_for_a_signal, blueprint.steps.values()):
            yield from ((blueprint, form) for each in step.awaits for form, _ in alternatives(each))


def _may_wait_for_a_signal(step: Action) -> bool:
    """Its type is the same for any wait, so this goes by which of them its code names."""
    functions = filter(isfunction, (step.call.function, *mentioned_by(step.call.function)))
    names = {name for each in functions for name in names_in(each.__code__)} if step.awaits else ()
    return "signal" in names or _OTHER_WAITS.isdisjoint(names)
