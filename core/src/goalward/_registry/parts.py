"""Goalward's own packages, and how to install one from where core came from.

They are found through the hooks like any other plugin. This is only to tell a user what to install.
"""

import json
import os
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

CORE = "goalward-core"

_PATTERNS = "sequence parallel loop conditional voting debate bdi blackboard p2p"
FOLDERS = {
    **{("planner", n): f"planners/{n}" for n in ("goap", "utility", "hybrid", "supervisor")},
    **{("planner", name): "planners/patterns" for name in _PATTERNS.split()},
    **{("provider", n): f"plugins/{n}" for n in ("openai", "anthropic", "google", "ollama")},
    ("engine", "temporal"): "plugins/temporal",
    **{("command", name): f"plugins/{name}" for name in ("chat", "ui")},
    **{("command", name): "plugins/mcp" for name in ("serve", "tools", "login", "logout")},
}
"""The folder of the package that offers each kind and name."""

PACKAGES = {
    f"goalward-{Path(folder).name}": folder for folder in (*FOLDERS.values(), "plugins/otel")
}


def how_to_install(folder: str) -> str:
    """Advice that never has an installer look one of our names up in an index."""
    core, name = distribution(CORE), f"goalward-{Path(folder).name}"
    origin = json.loads(core.read_text("direct_url.json") or "{}")
    is_uv = (core.read_text("INSTALLER") or "").strip() == "uv"
    install = ["uv", "pip", "install"] if is_uv else ["pip", "install"]
    if commit := origin.get("vcs_info", {}).get("commit_id"):
        source = f"git+{origin['url']}@{commit}#subdirectory={folder}"
    elif path := _beside(origin.get("url", ""), folder):
        source = str(path)
    else:
        return f"Install the package {name}, which is {folder} in Goalward's repository."
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    # `uv pip` prefers an active environment, which under `uv run` need not be this one.
    where = ["--python", sys.executable] * is_uv
    return f"Install the package {name}: {join([*install, source, *where])}"


def _beside(url: str, folder: str) -> Path | None:
    """A package's folder in core's clone, or its wheel beside core's, if that is still there."""
    from urllib.request import url2pathname

    if not url.startswith("file:"):
        return None
    core = Path(url2pathname(urlsplit(url).path))
    wheel = core.name.replace("_core-", f"_{Path(folder).name}-")
    found = core.parent / (wheel if core.suffix == ".whl" else folder)
    return found if found.exists() else None
