"""Builds the `goalward` distribution, which has no code: it only brings in core and the planners.

None of our packages is on an index, where a stranger could hold its name. So a requirement on one
always says where it is, and where that can't be said, there is no requirement.
"""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit
from zipfile import ZipFile

from hatchling import build
from hatchling.build import build_editable, get_requires_for_build_editable
from hatchling.metadata.plugin.interface import MetadataHookInterface

__all__ = ["build_editable", "get_requires_for_build_editable"]

_IS_PORTABLE = "GOALWARD_BUILD_IS_PORTABLE"


class PartRequirements(MetadataHookInterface):
    """Requires core and each folder in planners/. Each folder in plugins/ is an extra."""

    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)

        def require(pattern: str) -> dict[str, str]:
            files = [] if _IS_PORTABLE in os.environ else root.glob(f"{pattern}/pyproject.toml")
            return {file.parent.name: _requirement(root, file.parent) for file in sorted(files)}

        metadata["dependencies"] = [*require("core").values(), *require("planners/*").values()]
        extras = {name: [requirement] for name, requirement in require("plugins/*").items()}
        every = [requirement for [requirement] in extras.values()]
        metadata["optional-dependencies"] = extras and {**extras, "all": every}


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    """The metadata that an installer resolves, which names the parts beside this file."""
    with TemporaryDirectory() as folder, ZipFile(Path(folder, build.build_wheel(folder))) as wheel:
        wheel.extractall(metadata_directory)
        return wheel.namelist()[0].partition("/")[0]


def build_wheel(wheel_directory: str, *_: Any, **__: Any) -> str:
    """By now pip has found the parts, and its wheel may go to a machine that lacks their paths.

    Wheels that an installer caches, as uv's and those from git, have to keep their requirements.
    """
    is_portable = "PIP_BUILD_TRACKER" in os.environ and not _is_temporary_clone(Path.cwd())
    with patch.dict(os.environ, {_IS_PORTABLE: "1"} if is_portable else {}):
        return build.build_wheel(wheel_directory)


def build_sdist(sdist_directory: str, *_: Any, **__: Any) -> str:
    """An sdist holds none of the parts."""
    with patch.dict(os.environ, {_IS_PORTABLE: "1"}):
        return build.build_sdist(sdist_directory)


def _requirement(root: Path, part: Path) -> str:
    name = f"goalward-{part.name}"
    if not _is_temporary_clone(root):
        return f"{name} @ {part.as_uri()}"
    # pip caches this wheel and deletes the clone, so a path would break the next install.
    commit, folder = _git(root, "rev-parse", "HEAD"), part.relative_to(root).as_posix()
    return f"{name} @ git+{_origin(root)}@{commit}#subdirectory={folder}"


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
