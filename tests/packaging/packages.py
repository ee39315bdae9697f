"""Third-party packages, made visible as an editable install would, but with no package index."""

import os
import sys
import tomllib

from tests.packaging.conftest import REPOSITORY, run

EXAMPLES = sorted(file.parent for file in REPOSITORY.glob("examples/plugins/*/pyproject.toml"))


def project_of(package):
    return tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]


def link(packages, folder):
    """Writes each package's metadata into a folder, and returns the import path that finds them."""
    for project in map(project_of, packages):
        name, version = project["name"], project["version"]
        info = folder / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        entries = (f"{key} = {value}" for key, value in project["entry-points"]["goalward"].items())
        (info / "entry_points.txt").write_text("\n".join(["[goalward]", *entries]))
    return os.pathsep.join(map(str, [folder, *(package / "src" for package in packages)]))


def run_their_tests(packages, folder):
    """The report of one pytest process, in which every test must pass."""
    pytest = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    own_settings = ["-c", packages[0] / "pyproject.toml", "--rootdir", packages[0].parent]
    variables = {"PYTHONPATH": link(packages, folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return run(*pytest, *own_settings, *packages, cwd=folder, NO_PROXY="127.0.0.1", **variables)
