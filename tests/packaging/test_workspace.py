"""The root pyproject.toml names every planner and plugin, and gives pip usable requirements."""

import subprocess
import tomllib
from pathlib import Path

import pytest

from build_backend import PartRequirements
from goalward._registry.parts import PACKAGES

REPOSITORY = Path(__file__).parents[2]
TOOLS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["tool"]


@pytest.mark.parametrize("kind", ["planners", "plugins"])
def test_every_folder_is_installed_and_held_to_the_import_rules(kind):
    names = {file.parent.name for file in REPOSITORY.glob(f"{kind}/*/pyproject.toml")}

    assert {f"{kind}/{name}" for name in names} <= set(PACKAGES.values())
    assert {f"goalward-{name}" for name in names} <= set(TOOLS["uv"]["sources"])
    assert {f"goalward_{name}" for name in names} <= set(TOOLS["importlinter"]["root_packages"])


def test_the_parts_are_of_one_release_and_none_requires_another_by_name():
    patterns = ("", "core/", "planners/*/", "plugins/*/")
    files = [file for each in patterns for file in REPOSITORY.glob(f"{each}pyproject.toml")]
    projects = [tomllib.loads(file.read_text("utf-8"))["project"] for file in files]

    assert len({project["version"] for project in projects}) == 1
    assert "goalward" not in str([project.get("dependencies") for project in projects])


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
def test_pips_clone_requires_siblings_from_its_origin_without_credentials(origin, kept, tmp_path):
    clone = tmp_path / "pip-req-build-1"
    (clone / "core").mkdir(parents=True)
    (clone / "core" / "pyproject.toml").touch()

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=clone, text=True).strip()

    git("init")
    git("remote", "add", "origin", origin)
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    metadata = {}

    PartRequirements(str(clone), {}).update(metadata)

    commit = git("rev-parse", "HEAD")
    assert metadata["dependencies"] == [f"goalward-core @ git+{kept}@{commit}#subdirectory=core"]
