"""Declarations that are well formed, yet could never do what they seem to say."""

import re
from string import Formatter
from typing import Any, NewType

from goalward._declarations.blueprint import Action, Blueprint, Call
from goalward._declarations.errors import DefinitionError, suggest
from goalward._declarations.forms import alternatives, is_standard, runtime_class
from goalward._declarations.type_names import is_name_key, name_key
from goalward._declarations.type_names import label as key_label


def check_action(step: Action, label: str, asked: tuple[Any, ...]) -> None:
    """Refuse a step whose result or question can't work."""
    if step.is_goal and not step.products:
        raise DefinitionError(f"{label} is a goal, which is reached by a value. Return one.")
    for product in step.products:
        if is_standard(product.form) and not product.name and not step.is_goal:
            raise DefinitionError(
                f"{label} returns {product.keys[0]}, and standard types go by name. "
                'Name the result with output="…", or return a type of your own.'
            )
    if not (step.options.output or step.options.post or step.is_goal):
        taken = {form for need in step.call.needs for form, _ in alternatives(need.form)}
        for form in taken.intersection(asked):
            raise DefinitionError(
                f"{label} takes {form.__name__} and returns WaitFor[{form.__name__}], so a plan "
                'could skip the question. Give it post="approved" or an output, and require that.'
            )
    _check_branches_differ(step, label)
    check_message(step.options.confirm, step.call, f"The confirm message of {label}")
    _check_undo(step, label)
    options = step.options
    for name in ("expires", "approver"):
        may_ask = options.confirm or asked or (name == "approver" and options.at_most_once)
        if getattr(options, name) and not may_ask:
            raise DefinitionError(
                f"{label} has {name}=, but asks nothing. Give it confirm=, or return a WaitFor."
            )


def check_agent(blueprint: Blueprint) -> None:
    """Refuse an agent whose steps don't fit together."""
    if not blueprint.steps:
        raise DefinitionError(f"{blueprint.name} has no steps. Put @action or @goal on a function.")
    posted = [claim.name for step in blueprint.steps.values() for claim in step.options.post]
    known = dict.fromkeys([*blueprint.conditions, *posted])
    for step in blueprint.steps.values():
        for claim in step.options.pre:
            if claim.name not in known:
                raise DefinitionError(
                    f"{blueprint.name}.{step.name} needs {claim.name}, which no @condition defines "
                    f"and no action posts. {suggest(claim.name, known) if known else ''}".strip()
                )
        _check_named_types(step, blueprint)
        _check_nothing_is_hidden(step, blueprint)
    for key in filter(is_name_key, blueprint.readers):
        _check_readers_agree(key, blueprint)


def _check_branches_differ(step: Action, label: str) -> None:
    alone = [branch.products[0] for branch in step.branches if len(branch.places) == 1]
    for product in alone:
        twins = [p for p in alone if runtime_class(p.form) is runtime_class(product.form)]
        if len(twins) > 1 and (isinstance(product.form, NewType) or is_standard(product.form)):
            raise DefinitionError(
                f"{label} returns {' or '.join(key_label(p.slot) for p in twins)}, which look the "
                "same when the program runs. Make each a class of its own."
            )


def check_message(message: str | None, call: Call, label: str) -> None:
    """Refuse a message that could not be formatted with a function's inputs."""
    parameters = [need.parameter for need in call.needs]
    try:
        fields = [field for _, field, _, _ in Formatter().parse(message or "")]
    except ValueError as error:
        raise DefinitionError(f"{label} is malformed: {error}.") from None
    for field in fields:
        if field is not None and (name := re.split(r"[.\[]", field)[0]) not in parameters:
            raise DefinitionError(
                f"{label} has {{{field}}}, which is not one of its inputs. "
                + suggest(name, parameters)
            )
        if field and (found := re.match(r"(\w+)\.(\w+)", field)):
            form = call.needs[parameters.index(found[1])].form
            known = [*getattr(form, "model_fields", ()), *getattr(form, "__dataclass_fields__", ())]
            is_open = getattr(form, "model_config", {}).get("extra") == "allow"
            if known and found[2] not in known and not hasattr(form, found[2]) and not is_open:
                raise DefinitionError(
                    f"{label} has {{{field}}}, but {form.__name__} has no "
                    f"{found[2]}. {suggest(found[2], known)}"
                )


def _check_undo(step: Action, label: str) -> None:
    inputs = [need for need in step.call.needs if need.required]
    given = {key for need in inputs for key in need.keys}.union(*(p.keys for p in step.products))
    for need in step.undo.needs if step.undo else ():
        if need.required and given.isdisjoint(need.keys):
            known = ", ".join(
                dict.fromkeys([*(key_label(p.slot) for p in step.products), *map(str, inputs)])
            )
            raise DefinitionError(
                f"The undo of {label} takes {need.parameter}, which nothing would fill. It may "
                f"take the step's result and required inputs: {known or 'there are none'}."
            )


def _check_named_types(step: Action, blueprint: Blueprint) -> None:
    for product in step.products:
        for need in blueprint.readers.get(name_key(product.name), ()) if product.name else ():
            if not _may_fit(product.form, need.form):
                raise DefinitionError(
                    f"{blueprint.name}.{step.name} makes {product.name} as {product.keys[0]}, but "
                    f"the parameter {need.parameter} takes it as {blueprint.types.name(need.form)}."
                    " Give both the same type, or use two names."
                )


def _check_nothing_is_hidden(step: Action, blueprint: Blueprint) -> None:
    """Of two unnamed results of one type, a plain parameter would only ever get the later."""
    for branch in step.branches:
        unnamed = [product for product in branch.products if not product.name]
        for product in (p for p in unnamed if sum(p.keys == other.keys for other in unnamed) > 1):
            takers = [need for key in product.keys for need in blueprint.readers.get(key, ())]
            if takers and not any(need.gathers for need in takers):
                raise DefinitionError(
                    f"{blueprint.name}.{step.name} returns two values of {product.keys[0]}, and "
                    f"the parameter {takers[0].parameter} would never get the first. Name each "
                    f'with Annotated[{product.keys[0]}, Named("…")], or gather them with All.'
                )


def _check_readers_agree(key: str, blueprint: Blueprint) -> None:
    first, *others = blueprint.readers[key]
    for other in others:
        is_own = not (is_standard(first.form) and is_standard(other.form))
        if is_own and not _may_fit(first.form, other.form):
            kinds = " and as ".join(blueprint.types.name(need.form) for need in (first, other))
            raise DefinitionError(
                f"{blueprint.name} takes the value named {key_label(key)} as {kinds}. "
                "Rename one of those parameters."
            )


def _may_fit(made: Any, wanted: Any) -> bool:
    """False only where no value of the one type is of the other."""
    ours = [runtime_class(form) for form, _ in alternatives(made)]
    theirs = [runtime_class(form) for form, _ in alternatives(wanted)]
    return any(
        a is None or b is None or issubclass(a, b) or issubclass(b, a) or (a, b) == (int, float)
        for a in ours
        for b in theirs
    )
