"""The part of an agent's graph that a run's journal shows, for when its code is not loaded."""

from typing import Any

from goalward import Event

_SETBACKS = ("STUCK", "FAILED", "DECLINED")


def sketch(events: list[Event]) -> dict[str, Any]:
    """The nodes and edges of one run's own events, with the ids that a chart would give them."""
    nodes: dict[str, dict[str, Any]] = {}
    edges: dict[tuple[str, str], str] = {}
    values: dict[str, str] = {}
    goals = events[0].data["goals"]

    def add(prefix: str, kind: str, label: str) -> str:
        id = f"{prefix}:{label}"
        nodes.setdefault(id, {"id": id, "kind": kind, "label": label})
        return id

    def step(name: str) -> str:
        return add("step", "goal" if name in goals else "action", name)

    def arrive(seq: int, records: list[Any]) -> list[str]:
        filled = {f"{seq}.{at}": record for at, record in enumerate(records) if record}
        for id, record in filled.items():
            prefix = "value:name" if "name" in record else "value"
            values[id] = add(prefix, "value", record.get("name") or record["type"])
        return [values[id] for id in filled]

    def feed(node: str, inputs: dict[str, list[str]]) -> None:
        read = (values[id] for ids in inputs.values() for id in ids if id in values)
        edges.update({(value, node): "needs" for value in read})

    for seq, _, _, kind, _, data in events:
        if kind in ("run_started", "run_resumed"):
            arrive(seq, data["inputs"])
        elif kind == "step_started":
            feed(step(data["step"]), data["inputs"])
        elif kind == "condition_evaluated":
            feed(add("condition", "condition", data["condition"]), data["inputs"])
        elif kind == "step_finished":
            edges.update({(step(data["step"]), v): "makes" for v in arrive(seq, data["values"])})
    # Steps that have yet to start are known only from the latest plan's order.
    plan = next((e.data["plan"] for e in reversed(events) if "plan" in e.data), None)
    started = set(nodes)
    for name, after in zip(plan["actions"], plan["after"], strict=True) if plan else ():
        if (node := step(name)) not in started and plan:
            edges.update({(step(plan["actions"][at]), node): "before" for at in after})
    for cause in _recorded_causes(events):
        blocked = step(cause["step"])
        for lacked in _lacked(cause):
            shape, _, key = lacked.partition(":")
            label = key.removeprefix("name:")
            nodes.setdefault(lacked, {"id": lacked, "kind": shape, "label": label})
            edges.update({(step(maker), lacked): "makes" for maker in cause.get("makers", ())})
            # The journal doesn't say which verdict the step wanted, so this edge has no label.
            edges[lacked, blocked] = "needs"
    for name in goals:
        step(name)
    return {
        "nodes": list(nodes.values()),
        "edges": [{"from": a, "to": b, "kind": kind} for (a, b), kind in edges.items()],
    }


def causes_in(events: list[Event]) -> list[dict[str, Any]]:
    """The causes of a run's dead end, in the shape that a chart gives them."""
    return [
        {
            "text": cause["text"],
            "step": f"step:{cause['step']}",
            "about": _lacked(cause) or [f"step:{cause['step']}"],
            "is_root": cause["is_root"],
            "cure": f"value:{cause['cure']}" if "cure" in cause else None,
        }
        for cause in _recorded_causes(events)
    ]


def _lacked(cause: dict[str, Any]) -> list[str]:
    if "condition" in cause:
        return [f"condition:{cause['condition']}"]
    return [f"value:{key}" for key in cause.get("needs", ())]


def _recorded_causes(events: list[Event]) -> list[dict[str, Any]]:
    """Where `run_stopped` has none, they are the steps whose last attempt failed."""
    stop = events[-1].data
    if events[-1].kind != "run_stopped" or stop["status"] not in _SETBACKS:
        return []
    if "causes" in stop:
        return list(stop["causes"])
    last = {e.data["step"]: e.data for e in events if e.kind in ("step_finished", "step_failed")}
    return [
        {"step": name, "text": f"{name}: {ended['error']['message']}", "is_root": True}
        for name, ended in last.items()
        if ended.get("status") not in (None, "cancelled")
    ]
