"""An agent as nodes and edges: values feed steps and conditions, and steps make values."""

from collections.abc import Iterator, Mapping
from functools import partial

from goalward._declarations.agents import declaration_of
from goalward._declarations.blueprint import Action, Blueprint, Branch, Call, Need
from goalward._declarations.forms import signature_of
from goalward._declarations.type_names import flag_key, is_flag_key, label
from goalward._journal.events import Data

_Edge = tuple[str, str, str]


def step_node(name: str) -> str:
    """The id of a step's node."""
    return f"step:{name}"


def key_node(key: str) -> str:
    """The id of the node of a type, a named value, a condition or a flag."""
    return f"condition:{label(key)}" if is_flag_key(key) else f"value:{key}"


def value_keys(blueprint: Blueprint) -> dict[str, tuple[str, ...]]:
    """Each kind of value that is made or read, with all the keys that it answers to."""
    found = {p.slot: p.keys for step in blueprint.steps.values() for p in step.products}
    for key in (key for key in blueprint.readers if key not in found):
        is_type = key in blueprint.types
        found[key] = blueprint.types.keys(blueprint.types.find(key)) if is_type else (key,)
    return found


def graph_of(blueprint: Blueprint, left_out: Mapping[str, str]) -> Data:
    """The `nodes` and `edges`, as JSON."""
    steps, values = blueprint.steps.values(), value_keys(blueprint)
    claims = (claim.name for step in steps for claim in (*step.options.pre, *step.options.post))
    nodes = [
        *(_value(blueprint, key) for key in values),
        *(_step(blueprint, step, left_out.get(step.name)) for step in steps),
        *(_test(blueprint, name) for name in dict.fromkeys([*blueprint.conditions, *claims])),
    ]
    edges = [edge for step in steps for edge in _edges_of(step)]
    for name, condition in blueprint.conditions.items():
        edges += (e for need in condition.call.needs for e in _feeds(need, _test_node(name)))
    for key, keys in values.items():
        wider = (other for other in keys if other != key and other in blueprint.readers)
        edges += ((key_node(key), key_node(other), "is") for other in wider)
    names = ("from", "to", "kind")
    return {
        "nodes": nodes,
        "edges": [dict(zip(names, edge, strict=True)) for edge in dict.fromkeys(edges)],
    }


def _test_node(name: str) -> str:
    return key_node(flag_key(name))


def _value(blueprint: Blueprint, key: str) -> Data:
    is_made = key in blueprint.producers
    return {"id": key_node(key), "kind": "value", "label": label(key), "is_made": is_made}


def _test(blueprint: Blueprint, name: str) -> Data:
    condition = blueprint.conditions.get(name)
    return {
        "id": _test_node(name),
        "kind": "condition" if condition else "flag",
        "label": name,
        "description": (condition and condition.call.function.__doc__) or "",
    }


def _step(blueprint: Blueprint, step: Action, left_out: str | None) -> Data:
    return {
        "id": step_node(step.name),
        "kind": "goal" if step.is_goal else "action",
        "label": step.name,
        "description": step.description,
        "cost": None if isinstance(step.cost, Call) else step.cost,
        "value": None if isinstance(step.value, Call) else step.value,
        "max_runs": step.options.max_runs,
        "model": step.options.model if step.call.ai else None,
        "asks": step.asks or bool(step.options.confirm),
        "effect": "read_only" if step.is_read_only else "guarded" if step.is_guarded else "plain",
        "undo": getattr(step.undo.function, "__name__", "undo") if step.undo else None,
        "is_irreversible": step.is_irreversible,
        "is_batch": step.batch is not None,
        "approver": step.options.approver,
        "takes": list(map(partial(_parameter, blueprint, step), step.call.needs)),
        "returns": _returns(step),
        "subagent": declaration_of(step.subagent.agent).name if step.subagent else None,
        "left_out": left_out,
    }


def _parameter(blueprint: Blueprint, step: Action, need: Need) -> Data:
    type = blueprint.types.name(need.form)
    if need.gathers:
        type = f"{'All' if need.needs_all else 'Some'}[{type}]"
    written = signature_of(step.call.function).parameters.get(need.parameter)
    default = written.default if written else None
    return {
        "name": need.parameter,
        "type": type,
        "is_optional": not (need.required or need.gathers),
        "default": repr(default) if isinstance(default, int | float | str) else None,
    }


def _returns(step: Action) -> str:
    """Its return type as Python spells it, with the name of any value that has one."""

    def spelt(branch: Branch) -> str:
        places = (
            (f"{p.name}: {p.keys[0]}" if p.name else p.keys[0]) if p else "None"
            for p in branch.places
        )
        names = ", ".join(places) or "None"
        return f"tuple[{names}]" if branch.is_tuple else names

    return " | ".join(dict.fromkeys([*map(spelt, step.branches), *["None"] * step.may_be_none]))


def _edges_of(step: Action) -> Iterator[_Edge]:
    node = step_node(step.name)
    for need in (*step.call.needs, *step.sources.values()):
        yield from _feeds(need, node)
    is_sure = len(step.branches) == 1 and not step.may_be_none
    for product in step.products:
        yield node, key_node(product.slot), "makes" if is_sure else "may_make"
    for name, holds in step.options.pre:
        yield _test_node(name), node, "if" if holds else "unless"
    for name, holds in step.options.post:
        yield node, _test_node(name), "sets" if holds else "clears"


def _feeds(need: Need, node: str) -> Iterator[_Edge]:
    is_needed = need.required and len(need.keys) == 1
    kind = "gathers" if need.gathers else "needs" if is_needed else "may_take"
    return ((key_node(key), node, kind) for key in need.keys)
