"""Each way of installing gives a `goalward` command that works outside the checkout."""

import subprocess
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

REPOSITORY = Path(__file__).parents[2]
QUICKSTART = ("run", "examples/support_desk.py", "Where is order A-1002?")


def distributions(pattern):
    return {f"goalward-{file.parent.name}" for file in REPOSITORY.glob(f"{pattern}/pyproject.toml")}


BASE = {"goalward", "goalward-core"} | distributions("planners/*")
PLUGINS = distributions("plugins/*")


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


def test_uv_installs_wheels(installed):
    assert_works(installed)


def test_uv_installs_every_plugin_from_git(environment, source):
    environment.uv("pip", "install", f"goalward[all] @ git+{source.as_uri()}")

    assert_works(environment, *PLUGINS)


def test_uv_installs_a_tool_from_git(environment, source):
    commands = environment.folder / "commands"
    folders = {"UV_TOOL_DIR": str(environment.folder / "tools"), "UV_TOOL_BIN_DIR": str(commands)}
    environment.uv("tool", "install", f"git+{source.as_uri()}", **folders)

    assert "A-1002" in environment.run(commands / "goalward", *QUICKSTART)


def test_pip_installs_wheels(environment, wheels):
    [wheel] = wheels.glob("goalward-*.whl")
    environment.pip("install", "--no-compile", "--find-links", wheels, wheel)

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
