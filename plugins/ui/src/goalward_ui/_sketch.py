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
    for name in goals:
        step(name)
    return {
        "nodes": list(nodes.values()),
        "edges": [{"from": a, "to": b, "kind": kind} for (a, b), kind in edges.items()],
    }


def setbacks(events: list[Event]) -> list[dict[str, Any]]:
    """The causes that a journal gives away: steps that failed, and conditions that didn't hold."""
    if events[-1].data.get("status") not in _SETBACKS or events[-1].kind != "run_stopped":
        return []
    found: dict[str, str | None] = {}
    account = events[-1].data["explanation"]
    for event in events:
        data = event.data
        if event.kind == "condition_evaluated":
            name = data["condition"]
            blamed = (f" needs {name}, which ", f" needs not {name}, which ")
            lines = (line for line in account.splitlines() if any(b in line for b in blamed))
            found[f"condition:{name}"] = next(lines, "").strip()
        elif event.kind == "step_failed" and data["status"] != "cancelled":
            found[f"step:{data['step']}"] = f"{data['step']}: {data['error']['message']}"
        elif event.kind == "step_finished":
            found[f"step:{data['step']}"] = data.get("empty") and f"{data['step']} returned None"
    return [
        {"text": text, "step": node, "about": [node], "is_root": True, "cure": None}
        for node, text in found.items()
        if text
    ]
