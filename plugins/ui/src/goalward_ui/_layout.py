"""Places a graph's nodes and routes its edges, with the Graphviz that comes in PyGraphviz."""

import asyncio
import json
import sys
from typing import Any
from unicodedata import east_asian_width

from goalward import GoalwardError

# Graphviz can't be interrupted, so a process of its own keeps a tangle from holding up runs.
_PROGRAM = (
    "import sys, pygraphviz; graph = pygraphviz.AGraph(string=sys.stdin.read()); "
    "sys.stdout.buffer.write(graph.draw(format='json0', prog='dot'))"
)
_MOST_SECONDS = 30
_LAYOUTS_KEPT = 64
_MANY_EDGES = 300
_LESS_EFFORT = "nslimit=4 mclimit=0.5"
_POINTS_AN_INCH = 72
_LONGEST_LABEL = 32
_CHARACTER_WIDTH = 7.9
_HEIGHTS = {"action": 44, "goal": 48}


class Layouts:
    """Remembers the latest layouts. Graphviz is given only numbers, and nobody's text."""

    def __init__(self) -> None:
        self._known: dict[str, Any] = {}

    async def placed(self, graph: dict[str, Any]) -> dict[str, Any]:
        """The graph with a `size`, a `box` and `text` for each node, and `points` for each edge."""
        nodes = [node | {"text": _shortened(node["label"])} for node in graph["nodes"]]
        source = _as_dot(nodes, graph["edges"])
        if (layout := self._known.get(source)) is None:
            layout = await _lay_out(source)
            if len(self._known) >= _LAYOUTS_KEPT:
                del self._known[next(iter(self._known))]
            self._known[source] = layout
        width, height = map(float, layout["bb"].split(",")[2:])

        def point(text: str) -> list[float]:
            x, y = map(float, text.removeprefix("e,").split(","))
            return [x, round(height - y, 2)]

        centres = {int(node["name"]): point(node["pos"]) for node in layout.get("objects", ())}
        routes = {int(edge["id"]): edge["pos"].split() for edge in layout.get("edges", ())}
        return graph | {
            "size": [width, height],
            "nodes": [n | {"box": [*centres[at], *_size(n)]} for at, n in enumerate(nodes)],
            # A route has the arrow's tip first, and then the control points of its curves.
            "edges": [
                edge | {"points": list(map(point, [*routes[at][1:], routes[at][0]]))}
                for at, edge in enumerate(graph["edges"])
            ],
        }


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _size(node: dict[str, Any]) -> tuple[int, int]:
    columns = sum(1 + (east_asian_width(character) in "WF") for character in node["text"])
    is_step = node["kind"] in _HEIGHTS
    width = round(columns * _CHARACTER_WIDTH) + 34
    return max(width, 124 if is_step else 60), _HEIGHTS.get(node["kind"], 26)


def _as_dot(nodes: list[dict[str, Any]], edges: list[dict[str, Any]]) -> str:
    numbers = {node["id"]: at for at, node in enumerate(nodes)}
    effort = _LESS_EFFORT if len(edges) > _MANY_EDGES else ""
    lines = [
        f"digraph {{ graph [ranksep=0.36 nodesep=0.34 {effort}]",
        'node [shape=box fixedsize=true label=""] edge [arrowsize=0.7]',
    ]
    for at, node in enumerate(nodes):
        width, height = (length / _POINTS_AN_INCH for length in _size(node))
        lines.append(f"{at} [width={width:.3f} height={height:.3f}]")
    lines += (f"{numbers[e['from']]} -> {numbers[e['to']]} [id={at}]" for at, e in enumerate(edges))
    return "\n".join([*lines, "}"])


async def _lay_out(source: str) -> Any:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _PROGRAM, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        async with asyncio.timeout(_MOST_SECONDS):
            layout, complaint = await process.communicate(source.encode())
    except TimeoutError:
        raise GoalwardError(
            f"The graph is too tangled to lay out in {_MOST_SECONDS} seconds. "
            "`goalward plan` and `goalward show` give the same facts as text."
        ) from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        last = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise GoalwardError(f"Graphviz couldn't lay out the graph. Reinstall pygraphviz. {last}")
    return json.loads(layout)
