"""What a caller can ask an agent for, and what it has to supply."""

from collections.abc import Hashable, Iterable
from typing import Annotated, Any

from goalward._declarations.blueprint import Action, Blueprint, Branch, Need, Product, Target
from goalward._declarations.decorators import step_mark
from goalward._declarations.errors import DefinitionError, NotFound, suggest
from goalward._declarations.forms import alternatives, is_record
from goalward._declarations.signatures import read_need
from goalward._declarations.type_names import label, name_key
from goalward._declarations.vocabulary import Named


def find_target(blueprint: Blueprint, goal: Any) -> Target:
    """The steps that meet a request for a goal's name, an output's name, a type, or any goal."""
    if goal is None:
        return blueprint.goals
    goal = goal.__name__ if step_mark(goal) else goal
    if is_record(type(goal)) or not isinstance(goal, Hashable):
        raise DefinitionError(
            f"A goal is a type or a name, not a value of {type(goal).__name__}. The inputs come "
            "after it: RunSubagent(agent, ResultType, *inputs)."
        )
    if isinstance(goal, str):
        own = goal.removeprefix(f"{blueprint.name}.")
        if own in blueprint.goals.steps:
            return Target((own,))
        keys = [name_key(own) if name_key(own) in blueprint.producers else own]
    else:
        keys = [blueprint.types.name(form) for form, _ in alternatives(goal)]
    makers = [step for key in keys for step in blueprint.producers.get(key, ())]
    if not makers:
        wanted = " or ".join(map(label, keys))
        outputs = [p.name for step in blueprint.steps.values() for p in step.products if p.name]
        known = [*blueprint.goals.steps, *outputs]
        raise NotFound(
            f"{blueprint.name} has no goal named {wanted}, and no step that returns it. "
            + suggest(wanted, known)
        )
    steps = [step for step in makers if step.is_goal] or makers
    return Target(tuple(dict.fromkeys(step.name for step in steps)), tuple(keys))


def starting_inputs(blueprint: Blueprint, target: Target) -> list[Need]:
    """What a caller starts a target with: as declared, or else what no step on a route makes."""
    declared = blueprint.steps[target.steps[0]].options.inputs
    if declared is not None:
        return _distinct(declared_need(blueprint, entry) for entry in declared)
    steps = blueprint.routes(target.steps)
    needs = [need for step in steps for need in blueprint.needs_of(step) if _is_open(step, need)]
    on_the_way = frozenset[str]().union(*(step.makes for step in steps))
    # A goal that may take its own kind of result, as a debater does, can only be given that.
    earlier = frozenset[str]().union(*(s.makes for s in steps if s.name not in target.steps))
    inputs = [n for n in needs if (on_the_way if n.required else earlier).isdisjoint(n.keys)]
    # A value that only a loop makes, as in enrich(Order) -> Order, has to come from outside too.
    while True:
        made = reachable_keys(blueprint, steps, (key for need in inputs for key in need.keys))
        if any(is_supplied(blueprint, blueprint.steps[name], made) for name in target.steps):
            inputs.sort(key=lambda need: not need.required)
            return _distinct([*inputs, *_side_inputs(blueprint, target)])
        missing = [need for need in needs if need.required and made.isdisjoint(need.keys)]
        inputs.append(next((n for n in missing if _is_circular(blueprint, n)), missing[0]))


def result_forms(blueprint: Blueprint, target: Target, *, named: bool) -> list[Any]:
    """The types that a target's result can have, with the names of its values if asked for."""

    def form(product: Product | None) -> Any:
        if product and product.name and named:
            return Annotated[product.form, Named(product.name)]
        return product and product.form

    def forms(branch: Branch) -> list[Any]:
        if target.keys:
            return [form(p) for p in branch.products if not set(target.keys).isdisjoint(p.keys)]
        places = tuple(map(form, branch.places))
        return [tuple[places]] if branch.is_tuple else list(places)  # type: ignore[valid-type]

    return [f for name in target.steps for b in blueprint.steps[name].branches for f in forms(b)]


def reachable_keys(blueprint: Blueprint, steps: Iterable[Action], given: Iterable[str]) -> set[str]:
    """Every key that some steps could make from the given ones, if each went every way."""
    made: set[str] = set()
    unmet: dict[str, set[int]] = {}
    waiting: dict[str, list[tuple[Action, int]]] = {}
    pending = list(given)
    for step in steps:
        needs = [need for need in blueprint.needs_of(step) if need.required]
        unmet[step.name] = set(range(len(needs)))
        pending += () if needs else step.makes
        for position, need in enumerate(needs):
            for key in need.keys:
                waiting.setdefault(key, []).append((step, position))
    while pending:
        made.add(key := pending.pop())
        for step, position in waiting.pop(key, ()):
            unmet[step.name].discard(position)
            pending += () if unmet[step.name] else step.makes - made
    return made


def is_supplied(blueprint: Blueprint, step: Action, keys: set[str]) -> bool:
    """Whether some keys fill every parameter that a step and its conditions require."""
    return all(not keys.isdisjoint(n.keys) for n in blueprint.needs_of(step) if n.required)


def _side_inputs(blueprint: Blueprint, target: Target) -> list[Need]:
    """What the steps that serve no goal would take, since some planners run those too."""
    serving = {step.name for step in blueprint.routes((*blueprint.goals.steps, *target.steps))}
    return [
        need._replace(required=False, has_default=True)
        for name, step in blueprint.steps.items()
        for need in (() if name in serving else blueprint.needs_of(step))
        if _is_open(step, need) and blueprint.producers.keys().isdisjoint(need.keys)
    ]


def _is_open(step: Action, need: Need) -> bool:
    """Whether a need is left for the blackboard to fill."""
    return need.parameter not in step.sources or need not in step.call.needs


def _is_circular(blueprint: Blueprint, need: Need) -> bool:
    makers = (step for key in need.keys for step in blueprint.producers.get(key, ()))
    routes = blueprint.routes(step.name for step in makers)
    return any(not blueprint.reads[step.name].isdisjoint(need.keys) for step in routes)


def declared_need(blueprint: Blueprint, entry: Any) -> Need:
    """The need for a value that is spelt as a type or a name."""
    is_name = isinstance(entry, str)
    keys = (name_key(entry),) if is_name else read_need("", entry, blueprint.types).keys
    readers = blueprint.readers.get(keys[0])
    if not readers and is_name:
        for step in blueprint.producers.get(keys[0], ()):
            form = next(product.form for product in step.products if product.name == entry)
            return read_need(entry, Annotated[form, Named(entry)], blueprint.types)
        raise DefinitionError(
            f"{blueprint.name} asks for the input {entry}, which no step takes. "
            + suggest(entry, map(label, blueprint.readers))
        )
    parameter = readers[0].parameter if readers else label(keys[0]).lower()
    if readers and is_name:
        # A required parameter's own annotation has its limits, such as `Field(gt=0)`.
        form = readers[0].annotation if readers[0].required else readers[0].form
        return read_need(entry, Annotated[form, Named(entry)], blueprint.types)
    return read_need(parameter, entry, blueprint.types)


def _distinct(needs: Iterable[Need]) -> list[Need]:
    """One need for each set of keys, each under a parameter name of its own."""
    by_keys: dict[tuple[str, ...], Need] = {}
    for need in needs:
        by_keys.setdefault(need.keys, need)
    by_name: dict[str, Need] = {}
    for need in by_keys.values():
        name = need.parameter
        if name in by_name:
            name = f"{name}_{len(by_name)}"
        by_name[name] = need._replace(parameter=name)
    return list(by_name.values())
