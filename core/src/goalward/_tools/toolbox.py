"""The tools that a model is shown, under names that every provider accepts."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from goalward._declarations.errors import NotFound, suggest
from goalward._tools.tool import Tool

_LONGEST_NAME = 64


def toolbox(tools: list[Tool], only: Iterable[str] | None) -> dict[str, Tool]:
    """Tools by the name that the model sees. Those that share a name get their owner's in front."""
    counts = Counter(tool.name for tool in tools)
    box: dict[str, Tool] = {}
    for tool in tools:
        name = _legal(tool.name if counts[tool.name] == 1 else f"{tool.owner}_{tool.name}")
        box[_legal(f"{name}_{len(box)}") if name in box else name] = tool
    if only is None:
        return box
    wanted = {only} if isinstance(only, str) else set(only)
    for name in sorted(wanted - box.keys() - counts.keys()):
        raise NotFound(f"`only` names {name}, which is not among the tools. {suggest(name, box)}")
    return {name: tool for name, tool in box.items() if wanted & {name, tool.name}}


def _legal(name: str) -> str:
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    legal = re.sub(r"^(?=[0-9-])", "_", legal)  # Gemini wants a letter or an underscore first.
    if len(legal) <= _LONGEST_NAME:
        return legal
    return f"{legal[: _LONGEST_NAME - 9]}_{sha256(name.encode()).hexdigest()[:8]}"
