"""Each way of installing gives a `goalward` command that works outside the checkout."""

import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.packaging.conftest import BASE, PLUGINS, REPOSITORY, wheels_of

pytestmark = pytest.mark.install

QUICKSTART = ("run", "examples/support_desk.py", "Where is order A-1002?")


def assert_works(environment, *plugins):
    assert environment.goalward_distributions() == BASE | set(plugins)
    assert "A-1002" in environment.run("goalward", *QUICKSTART)


def test_every_wheel_carries_the_licence(wheels):
    licensed = set()
    for wheel in wheels.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if name.endswith(".dist-info/licenses/LICENSE"):
                    assert archive.read(name) == (REPOSITORY / "LICENSE").read_bytes()
                    licensed.add(wheel.name.partition("-")[0].replace("_", "-"))

    assert licensed == BASE | PLUGINS


@pytest.fixture
def clone(source, tmp_path):
    return shutil.copytree(source, tmp_path / "clone")


def test_the_readmes_first_command_installs_little_and_prints_little(environment, clone):
    line = next(x for x in (clone / "README.md").read_text("utf-8").splitlines() if "uv run" in x)
    command = [sys.executable, *shlex.split(line.partition("&& python")[2])]
    ran = subprocess.run(command, cwd=clone, capture_output=True, text=True, check=True)

    assert "A-1002" in ran.stdout
    assert all(line.startswith("[SupportDesk") for line in ran.stderr.splitlines())
    installed = [info.name for info in clone.glob(".venv/**/site-packages/*.dist-info")]
    assert sum(name.startswith("goalward") for name in installed) == len(BASE)
    assert not any(name.startswith("pytest") for name in installed)


def test_uv_installs_a_clone_that_is_then_moved(environment, clone):
    environment.uv("pip", "install", clone)
    environment.follow(environment.run("goalward", "serve", fails=True))
    clone.rename(clone.with_name("moved"))

    assert_works(environment, "goalward-mcp")


@pytest.mark.parametrize("route", ["clone", "git"])
def test_uv_adds_it_to_a_project(environment, clone, route):
    environment.uv("init", "--bare", "--name", "mine")
    where = clone if route == "clone" else f"git+{clone.as_uri()}"
    environment.uv("add", "--active", "--no-workspace", where, "--extra", "otel")
    clone.rename(clone.with_name("moved"))

    assert_works(environment, "goalward-otel")


@pytest.mark.parametrize("route", ["clone", "git", "wheels"])
def test_pip_installs_core_with_one_planner_and_others_later(environment, source, wheels, route):
    def install(*folders):
        places = {
            "clone": [source / folder for folder in folders],
            "git": [f"git+file://localhost{source.as_posix()}#subdirectory={f}" for f in folders],
            "wheels": wheels_of(wheels, [f"goalward-{f.split('/')[-1]}" for f in folders]),
        }
        environment.pip("install", "--no-compile", *places[route])

    install("planners/hybrid")
    assert environment.goalward_distributions() == {"goalward-hybrid"}
    install("core", "planners/utility")
    error = environment.run("goalward", *QUICKSTART, "--planner", "hybrid", fails=True)
    assert "It needs goalward-goap" in error
    environment.follow(error.partition("\n")[0])
    assert "A-1002" in environment.run("goalward", *QUICKSTART, "--planner", "hybrid")

    environment.pip("uninstall", "--yes", "goalward-hybrid", "goalward-utility")
    assert environment.goalward_distributions() == {"goalward-core", "goalward-goap"}
    assert "A-1002" in environment.run("goalward", *QUICKSTART)


def test_uv_installs_every_plugin_from_git(environment, source):
    environment.uv("pip", "install", f"goalward[all] @ git+{source.as_uri()}")

    assert_works(environment, *PLUGINS)


def test_uv_installs_a_tool_from_git(environment, source):
    commands = environment.folder / "commands"
    folders = {"UV_TOOL_DIR": str(environment.folder / "tools"), "UV_TOOL_BIN_DIR": str(commands)}
    environment.uv("tool", "install", f"git+{source.as_uri()}", **folders)

    assert "A-1002" in environment.run(commands / "goalward", *QUICKSTART)


def test_pips_wheels_need_no_clone_and_no_index(environment, clone):
    environment.pip("wheel", clone, "--wheel-dir", folder := environment.folder / "wheels")
    shutil.rmtree(clone)
    environment.pip("install", "--no-compile", "--no-index", *folder.glob("*.whl"))

    assert_works(environment)


def test_pip_installs_a_checkout_with_an_extra(environment, source):
    environment.pip("install", "--no-compile", f"{source}[ollama]")

    assert_works(environment, "goalward-ollama")


@pytest.mark.parametrize(
    ("upgrade", "prefix"),
    [(False, ""), (True, "goalward @ ")],
    ids=["bundled pip, bare URL", "newest pip, named URL"],
)
def test_pip_installs_from_git_and_again_from_its_cache(environment, source, upgrade, prefix):
    if upgrade:
        environment.uv("pip", "install", "pip")
    # pip caches a wheel only for a URL with a commit, and reuses it only when given its name.
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=source, text=True).strip()
    url = f"git+file://localhost{source.as_posix()}@{commit}"
    environment.pip("install", "--no-compile", prefix + url)
    assert_works(environment)

    environment.pip("uninstall", "--yes", *BASE)
    output = environment.pip("install", "--no-compile", f"goalward @ {url}")

    assert "Using cached goalward-" in output
    assert_works(environment)
