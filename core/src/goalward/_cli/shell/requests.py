"""Gathers the inputs of a run: those on the line, and a form for each that is missing."""

from goalward._cli.forms import Form, Refused
from goalward._cli.inputs import read_inputs
from goalward._cli.output import say
from goalward._declarations.blueprint import Blueprint, Need, Target
from goalward._declarations.codec import adapter
from goalward._declarations.errors import GoalwardError
from goalward._declarations.targets import find_target, is_supplied, reachable_keys, starting_inputs
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.values import input_records
from goalward._declarations.vocabulary import UserInput


def inputs_for(
    blueprint: Blueprint,
    text: str | None,
    entries: list[str] | None,
    goal: str | None,
    *,
    may_ask: bool,
) -> list[object]:
    """The inputs, as `Platform.start` takes them."""
    if text is not None and blueprint.types.name(UserInput) not in blueprint.readers:
        raise GoalwardError(
            f"{blueprint.name} takes no text, but {starts_from(blueprint, goal)}. "
            "Start it with /run, which takes --input and on a terminal asks for the rest."
        )
    given = read_inputs(blueprint, text, entries, goal)
    if not may_ask:
        return given
    has = {key for record in input_records(blueprint, given) for key in record["keys"]}
    target = find_target(blueprint, goal)
    # An input from further along a route makes those before it needless.
    if _is_enough(blueprint, target, has):
        return given
    missing = [need for need in _required(blueprint, goal) if has.isdisjoint(need.keys)]
    try:
        return [*given, *map(_asked_for, missing)]
    except (Refused, EOFError, KeyboardInterrupt):
        raise GoalwardError("\nNothing was run.") from None


def starts_from(blueprint: Blueprint, goal: str | None) -> str:
    """What a goal has to be given, in a few words."""
    names = ["text" if n.form is UserInput else str(n) for n in _required(blueprint, goal)]
    return f"starts from {', '.join(names)}" if names else "needs no input"


def _is_enough(blueprint: Blueprint, target: Target, keys: set[str]) -> bool:
    """Whether some inputs could lead to a target."""
    made = reachable_keys(blueprint, blueprint.routes(target.steps), keys)
    return any(is_supplied(blueprint, blueprint.steps[name], made) for name in target.steps)


def _required(blueprint: Blueprint, goal: str | None) -> list[Need]:
    target = find_target(blueprint, goal)
    return [n for n in starting_inputs(blueprint, target) if n.required] if target.steps else []


def _asked_for(need: Need) -> object:
    say(f"{need}:")
    value = Form(adapter(need.form).json_schema(), need.form).fill()
    if is_name_key(need.keys[0]):
        return {label(need.keys[0]): value}
    return value if need.keys[1:] else {need.form: value}
