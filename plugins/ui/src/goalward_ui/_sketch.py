"""The part of an agent's graph that a run's journal shows, for when its code is not loaded."""

from collections.abc import Mapping
from typing import Any

from goalward.views import RunView, StepView

_SETBACKS = ("STUCK", "FAILED", "DECLINED")


def sketch(run: RunView) -> dict[str, Any]:
    """The nodes and edges of one run, with the ids that a chart would give them."""
    nodes: dict[str, dict[str, Any]] = {}
    edges: dict[tuple[str, str], str] = {}
    values: dict[str, str] = {}

    def add(prefix: str, kind: str, label: str) -> str:
        id = f"{prefix}:{label}"
        nodes.setdefault(id, {"id": id, "kind": kind, "label": label})
        return id

    def step(name: str) -> str:
        return add("step", "goal" if name in run.goals else "action", name)

    def feed(node: str, inputs: dict[str, list[str]]) -> None:
        read = (values[id] for ids in inputs.values() for id in ids if id in values)
        edges.update({(value, node): "needs" for value in read})

    for value in run.values.values():
        name = value.record.get("name")
        if value.kind == "condition":
            feed(add("condition", "condition", value.record["name"]), value.inputs)
        elif value.kind == "value":
            prefix = "value:name" if name else "value"
            values[value.id] = add(prefix, "value", name or value.record["type"])
            if value.step:
                edges[step(value.step.name), values[value.id]] = "makes"
    for each in (each for each in run.steps.values() if not each.undoes):
        feed(step(each.name), each.inputs)
        nodes[step(each.name)] |= effect_of(each)
    # Steps that have yet to start are known only from the latest plan's order.
    plan = next((d.event.data["plan"] for d in reversed(run.decisions) if d.plan), None)
    started = set(nodes)
    for name, after in zip(plan["actions"], plan["after"], strict=True) if plan else ():
        if (node := step(name)) not in started and plan:
            edges.update({(step(plan["actions"][at]), node): "before" for at in after})
    for cause in _recorded_causes(run):
        blocked = step(cause["step"])
        for lacked in _lacked(cause):
            shape, _, key = lacked.partition(":")
            label = key.removeprefix("name:")
            nodes.setdefault(lacked, {"id": lacked, "kind": shape, "label": label})
            edges.update({(step(maker), lacked): "makes" for maker in cause.get("makers", ())})
            # The journal doesn't say which verdict the step wanted, so this edge has no label.
            edges[lacked, blocked] = "needs"
    for name in run.goals:
        step(name)
    return {
        "nodes": list(nodes.values()),
        "edges": [{"from": a, "to": b, "kind": kind} for (a, b), kind in edges.items()],
    }


def effect_of(step: StepView) -> dict[str, Any]:
    """What a chart would say of a step's effect, as far as its start tells."""
    start = step.events[0].data
    effect, undo = start.get("effect"), "an undo" if start.get("undoable") else None
    return {"effect": effect, "undo": undo, "is_irreversible": effect == "guarded" and not undo}


def causes_in(run: RunView) -> list[dict[str, Any]]:
    """The causes of a run's dead end, in the shape that a chart gives them."""
    return [
        {
            "text": cause["text"],
            "step": f"step:{cause['step']}",
            "about": _lacked(cause) or [f"step:{cause['step']}"],
            "is_root": cause["is_root"],
            "cure": f"value:{cause['cure']}" if "cure" in cause else None,
        }
        for cause in _recorded_causes(run)
    ]


def _lacked(cause: Mapping[str, Any]) -> list[str]:
    if "condition" in cause:
        return [f"condition:{cause['condition']}"]
    return [f"value:{key}" for key in cause.get("needs", ())]


def _recorded_causes(run: RunView) -> list[Mapping[str, Any]]:
    """Where `run_stopped` has none, they are the steps whose last attempt failed."""
    if not run.stop or run.status not in _SETBACKS:
        return []
    if "causes" in run.stop:
        return list(run.stop["causes"])
    last = {step.name: step.tries[-1] for step in run.steps.values() if not step.undoes}
    return [
        {"step": name, "text": f"{name}: {tried.error['message']}", "is_root": True}
        for name, tried in last.items()
        if tried.error and tried.status != "CANCELLED"
    ]
