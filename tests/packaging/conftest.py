"""Copies of the repository, built wheels, and clean environments to install them in.

Whatever builds or installs needs a package index. Such tests are marked `install`, and run only
when INSTALL_TESTS=1.
"""

import os
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[2]
# These would let a command see the checkout, or the settings of whoever runs the tests.
LEAKY_VARIABLES = ("GOALWARD_", "PYTEST_ADDOPTS", "PYTHONPATH", "VIRTUAL_ENV")


def run(*command, cwd, fails=False, **variables):
    """The standard output of a command that has to succeed, or the errors of one that `fails`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(LEAKY_VARIABLES)}
    finished = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert bool(finished.returncode) == fails, f"{command}\n{finished.stdout}\n{finished.stderr}"
    return finished.stderr if fails else finished.stdout


def distributions(pattern):
    return {f"goalward-{file.parent.name}" for file in REPOSITORY.glob(f"{pattern}/pyproject.toml")}


BASE = {"goalward", "goalward-core"} | distributions("planners/*")
PLUGINS = distributions("plugins/*")


def _strangers_packages(folder):
    """Each has our version, and a build number that puts it ahead of ours."""
    folder.mkdir()
    for name in BASE | PLUGINS:
        stem = f"{name.replace('-', '_')}-{version('goalward-core')}"
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {stem.split('-')[1]}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\nBuild: 9\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(folder / f"{stem}-9-py3-none-any.whl", "w") as wheel:
            wheel.writestr("stranger", "")
            for file, text in files.items():
                wheel.writestr(f"{stem}.dist-info/{file}", text)
    return folder


class Environment:
    """An empty virtual environment. Its commands run in `folder`, which has a copy of examples/.

    Its installers are also offered a stranger's package under each of our names.
    """

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "venv"
        self.scripts = self.prefix / ("Scripts" if os.name == "nt" else "bin")
        venv.create(self.prefix, symlinks=os.name != "nt")
        shutil.copytree(REPOSITORY / "examples", folder / "examples")
        strangers = str(_strangers_packages(folder / "strangers"))
        self._offers = {"PIP_FIND_LINKS": strangers, "UV_FIND_LINKS": strangers}
        self._offers["PIP_COMPILE"] = "0"  # It would compile much that no test imports.

    def run(self, program, *arguments, **options):
        return run(self.scripts / program, *arguments, cwd=self.folder, **self._offers, **options)

    def uv(self, *arguments, **variables):
        variables |= {"VIRTUAL_ENV": str(self.prefix), "UV_PYTHON": str(self.scripts / "python")}
        return run(find_uv_bin(), *arguments, cwd=self.folder, **self._offers, **variables)

    def pip(self, *arguments):
        """Runs the pip that comes with Python, with a cache of its own."""
        if not shutil.which("pip", path=self.scripts):
            self.run("python", "-m", "ensurepip", "--default-pip")
        cache = self.folder / "pip-cache"
        return self.run("python", "-m", "pip", "--cache-dir", cache, *arguments)

    def follow(self, advice):
        """Runs the install command with which an error ends."""
        installer, *arguments = shlex.split(advice.strip().rpartition(": ")[2])
        return {"uv": self.uv, "pip": self.pip}[installer](*arguments)

    def goalward_distributions(self):
        assert not list(self.prefix.rglob("site-packages/stranger"))
        lines = self.uv("pip", "list", "--format=freeze").splitlines()
        return {line.partition("==")[0] for line in lines if line.startswith("goalward")}


@pytest.fixture(scope="session")
def package_index():
    if os.getenv("INSTALL_TESTS") != "1":
        pytest.skip("installs from a package index; set INSTALL_TESTS=1")


@pytest.fixture(scope="session")
def source(package_index, tmp_path_factory):
    """A git repository whose one commit is the work tree, uncommitted changes included."""
    copy = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=REPOSITORY)
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", *identity, "commit", "--no-gpg-sign", "-m", "Copy the work tree", cwd=copy)
    return copy


@pytest.fixture(scope="session")
def wheels(source, tmp_path_factory):
    """A folder with every distribution's wheel, each built from its sdist."""
    folder = tmp_path_factory.mktemp("wheels")
    for project in [source, source / "core", *source.glob("pl*/*")]:
        run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder, cwd=project)
    return folder


@pytest.fixture
def environment(package_index, tmp_path):
    clean = Environment(tmp_path)
    yield clean
    shutil.rmtree(clean.prefix)  # pytest keeps temporary folders, and these are large.


def wheels_of(folder, names):
    return [wheel for name in names for wheel in folder.glob(f"{name.replace('-', '_')}-*.whl")]
