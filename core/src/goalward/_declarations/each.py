"""The signature that `Each` gives a subagent: from a list, to a list or a `Batch`."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args, get_origin

from goalward._declarations.agents import Each
from goalward._declarations.batch import Batch, Failure
from goalward._declarations.blueprint import Action, Condition, Items, Need
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import generic_origin, is_standard, union_of
from goalward._declarations.signatures import read_need
from goalward._declarations.type_names import TypeNames
from goalward._declarations.vocabulary import Named


def each_signature(
    each: Each,
    needs: tuple[Need, ...],
    result: Any,
    others: Sequence[Action | Condition],
    types: TypeNames,
) -> tuple[tuple[Need, ...], Any, Items]:
    """The step's needs, its return type and its items, given the parent's `others`."""
    read = [need.form for part in others for need in part.call.needs if not need.gathers]
    made = [p.form for part in others if isinstance(part, Action) for p in part.products]
    item = _item_among(each, [need for need in needs if need.required], read + made)
    form: Any = list[item.form]  # type: ignore[name-defined]
    if isinstance(each.over, str):
        form = Annotated[form, Named(each.over)]
    elif is_standard(form):
        raise DefinitionError(
            f"The items of {each.name} are of a standard type, so their list goes by name. "
            f'Say which: Each(…, over="{item.parameter}s").'
        )
    listed = read_need(f"{item.parameter}s", form, types)
    shared = tuple(need for need in needs if need is not item)
    whole, batch = list[result], Batch[result]
    # Only what is read is kept, as either holds every result.
    wants_batch = any(generic_origin(form) is Batch for form in read) or whole not in read
    returns = batch if wants_batch else whole
    if wants_batch and whole in read:
        returns = union_of([tuple[batch, whole], batch])  # type: ignore[valid-type]
    types.keys(failure := Failure[item.form])  # type: ignore[name-defined]
    return (listed, *shared), returns, Items(listed.parameter, item, each.limit, batch, failure)


def _item_among(each: Each, needs: list[Need], used: list[Any]) -> Need:
    """By default the input whose list the parent uses, or else the first that it doesn't use."""
    fitting = [need for need in needs if not need.gathers and each.into in (None, need.parameter)]
    if each.over is not None and not isinstance(each.over, str):
        wanted = get_args(each.over)[0] if get_origin(each.over) is list else each.over
        fitting = [need for need in fitting if need.form == wanted]
    if not fitting:
        inputs = ", ".join(f"{need.parameter}: {need}" for need in needs) or "none"
        raise DefinitionError(
            f"The items of {each.name} would fill no input of the subagent. Its inputs: {inputs}."
        )
    return min(fitting, key=lambda need: (list[need.form] not in used, need.form in used))  # type: ignore[name-defined]
