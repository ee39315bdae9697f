"""Writes the `goalward` distribution's requirements on the others in this repository.

None of them is on an index. uv finds them through `tool.uv.sources`, which pip ignores, so pip is
told where each one is.
"""

import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hatchling.metadata.plugin.interface import MetadataHookInterface


class SiblingRequirements(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        def require(folder: str) -> str:
            return _requirement(Path(self.root), folder, metadata["version"])

        planners = [require(f"planners/{name}") for name in self.config["planners"]]
        plugins = {name: require(f"plugins/{name}") for name in self.config["plugins"]}
        metadata["dependencies"] = [require("core"), *planners]
        metadata["optional-dependencies"] = {
            **{name: [requirement] for name, requirement in plugins.items()},
            "all": list(plugins.values()),
        }


def _requirement(root: Path, folder: str, version: str) -> str:
    name = f"goalward-{Path(folder).name}"
    called_by_pip = "PIP_BUILD_TRACKER" in os.environ
    if not called_by_pip or not (root / folder).is_dir():
        return f"{name}=={version}"
    if _is_temporary_clone(root):
        # pip caches this wheel and deletes the clone, so a path would break the next install.
        commit = _git(root, "rev-parse", "HEAD")
        return f"{name} @ git+{_origin(root)}@{commit}#subdirectory={folder}"
    return f"{name} @ {(root / folder).as_uri()}"


def _is_temporary_clone(root: Path) -> bool:
    """pip clones a bare URL into pip-req-build-*, and `name @ URL` into pip-COMMAND-*/name_*."""
    in_pips_folder = root.name.startswith("pip-req-build-") or root.parent.name.startswith(
        ("pip-install-", "pip-wheel-", "pip-download-")
    )
    return in_pips_folder and (root / ".git").exists()


def _origin(root: Path) -> str:
    """The URL that the clone came from, without credentials, which metadata must not keep."""
    origin = _git(root, "config", "--get", "remote.origin.url")
    if "://" not in origin:  # user@host:path
        origin = "ssh://" + origin.replace(":", "/", 1)
    url = urlsplit(origin)
    host = url.netloc.rpartition("@")[2] or "localhost"  # pip 23 rejects git+file:///.
    user = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
    return f"{url.scheme}://{user}{host}{url.path}"


def _git(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()
