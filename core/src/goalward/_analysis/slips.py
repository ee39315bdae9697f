"""Declarations that work, but hardly as their author meant."""

from collections.abc import Iterator
from difflib import get_close_matches

from goalward._declarations.blueprint import Action, Blueprint, Call
from goalward._declarations.type_names import is_name_key
from goalward._journal.wording import listed
from goalward._kernel.encoding.loops import idle_revisers


def slips_in(blueprint: Blueprint) -> Iterator[tuple[Action, str]]:
    """A sentence for each, with its step."""
    steps = blueprint.steps.values()
    taken = {key for step in steps for need in step.call.needs for key in need.keys}
    claimed = {claim.name for step in steps for claim in step.options.pre}
    keys, names = taken.union(blueprint.producers), claimed.union(blueprint.conditions)
    for step in steps:
        slips = [
            *_ambiguous_parameters(step, blueprint),
            *_overruled_read_only(step),
            *_unfed_amounts(step, keys),
            *_misspelt_posts(step, names),
            *_short_loops(step, blueprint),
        ]
        yield from ((step, f"{blueprint.name}.{step.name} {slip}") for slip in slips)
    for step, slip in idle_revisers(blueprint, steps):
        yield step, f"{blueprint.name}.{step.name} {slip}"


def _ambiguous_parameters(step: Action, blueprint: Blueprint) -> Iterator[str]:
    """A parameter that goes by type, where the run's inputs of that type go by name."""
    given = (
        key for key in blueprint.readers if is_name_key(key) and key not in blueprint.producers
    )
    named = [blueprint.readers[key][0] for key in given]
    for need in (n for n in step.call.needs if not (n.gathers or is_name_key(n.keys[0]))):
        if len(names := [str(other) for other in named if other.form is need.form]) > 1:
            yield (
                f"gets whichever of {listed(names)} was given last as {need.parameter}. "
                f"Call that parameter {listed(names, 'or')}."
            )


def _overruled_read_only(step: Action) -> Iterator[str]:
    if step.subagent and step.options.read_only and not step.is_read_only:
        yield "has read_only=True, but a subagent's own steps decide that. Mark those instead."


def _unfed_amounts(step: Action, known: set[str]) -> Iterator[str]:
    for what, amount in (("cost", step.cost), ("value", step.value)):
        for need in amount.needs if isinstance(amount, Call) else ():
            if need.required and known.isdisjoint(need.keys):
                yield f"has a {what} of 0 unless the run is given {need}, which no step uses."


def _misspelt_posts(step: Action, known: set[str]) -> Iterator[str]:
    for name, _ in step.options.post:
        if name not in known and (near := get_close_matches(name, sorted(known), n=1)):
            yield f"posts {name}, which no step needs. Did you mean {near[0]}?"


def _short_loops(step: Action, blueprint: Blueprint) -> Iterator[str]:
    """A reviser that waits on a verdict, which the step that gives it can't give twice."""
    own = {key for need in step.call.needs for key in need.keys} & step.makes
    tested = blueprint.needs_of(step)[len(step.call.needs) :] if own else []
    for key in (key for need in tested for key in need.keys if key not in own):
        match blueprint.producers.get(key, []):
            case [judge] if judge.options.max_runs == 1 and own & blueprint.reads[judge.name]:
                yield (
                    f"revises what {judge.name} reads, but {judge.name} can't run again. "
                    f"Raise the max_runs of {judge.name}."
                )
