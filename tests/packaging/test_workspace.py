"""The root pyproject.toml names every planner and plugin, and gives pip usable requirements."""

import subprocess
import tomllib
from pathlib import Path

import pytest

from hatch_build import SiblingRequirements

REPOSITORY = Path(__file__).parents[2]
TOOLS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["tool"]


@pytest.mark.parametrize("kind", ["planners", "plugins"])
def test_every_folder_is_installed_and_held_to_the_import_rules(kind):
    names = {file.parent.name for file in REPOSITORY.glob(f"{kind}/*/pyproject.toml")}

    assert set(TOOLS["hatch"]["metadata"]["hooks"]["custom"][kind]) == names
    assert {f"goalward-{name}" for name in names} <= set(TOOLS["uv"]["sources"])
    assert {f"goalward_{name}" for name in names} <= set(TOOLS["importlinter"]["root_packages"])


@pytest.mark.parametrize(
    ("origin", "kept"),
    [
        ("https://ann:secret@example.com/goalward.git", "https://example.com/goalward.git"),
        ("https://secret@example.com:8443/goalward.git", "https://example.com:8443/goalward.git"),
        ("ssh://git@example.com/goalward.git", "ssh://git@example.com/goalward.git"),
        ("git@example.com:team/goalward.git", "ssh://git@example.com/team/goalward.git"),
        ("file:///srv/goalward", "file://localhost/srv/goalward"),
    ],
)
def test_pips_clone_requires_siblings_from_its_origin_without_credentials(
    origin, kept, tmp_path, monkeypatch
):
    clone = tmp_path / "pip-req-build-1"
    (clone / "core").mkdir(parents=True)

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=clone, text=True).strip()

    git("init")
    git("remote", "add", "origin", origin)
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    monkeypatch.setenv("PIP_BUILD_TRACKER", str(tmp_path))
    metadata = {"version": "0.1.0"}

    SiblingRequirements(str(clone), {"planners": [], "plugins": []}).update(metadata)

    commit = git("rev-parse", "HEAD")
    assert metadata["dependencies"] == [f"goalward-core @ git+{kept}@{commit}#subdirectory=core"]
