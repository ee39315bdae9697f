"""A package works by name once it is installed, and is missed clearly once it is gone."""

import json
import re
import shlex
import shutil

import pytest

from tests.packaging.conftest import BASE, Environment, wheels_of
from tests.plugins.providers.mock_servers import OpenAIServer, Text

pytestmark = pytest.mark.install

AGENTS = """
import sys

import goalward
from goalward import Agent, Ai, Context, UserInput, goal

@goal(value=1)
def echo(text: UserInput) -> str:
    return text.content

@goal
async def ask(text: UserInput, ai: Ai) -> str:
    return await ai.text(text.content)

@goal(tool_groups=["notes"])
async def save(text: UserInput, ctx: Context) -> str:
    return await ctx.tools("notes").call("save_note", title=text.content, text="")

@goal(tool_groups=["my-tools"])
async def count(text: UserInput, ctx: Context) -> str:
    return str(await ctx.tools("my-tools").call("commonest_words", text=text.content))

Echo, Ask, Save, Count = (Agent(f.__name__.title(), [f]) for f in (echo, ask, save, count))

if __name__ == "__main__":
    print(goalward.run(*sys.argv[1:]).result)
"""


@pytest.fixture(scope="module")
def shared(wheels, tmp_path_factory):
    """One environment for all these tests. Each leaves Goalward in it as it was."""
    environment = Environment(tmp_path_factory.mktemp("plugins"))
    environment.uv("pip", "install", *wheels_of(wheels, BASE))
    (environment.folder / "agents.py").write_text(AGENTS, "utf-8")
    yield environment
    shutil.rmtree(environment.prefix)


@pytest.fixture
def server():
    with OpenAIServer() as running:
        running.will_reply(Text("hello back"))
        yield running


def attempt(environment, agent, *options, **more):
    return environment.run("goalward", "run", f"agents.py:{agent}", "hello", *options, **more)


def listing(environment):
    return re.sub(" +", " ", environment.run("goalward", "plugins"))


def install_example(environment, name):
    environment.uv("pip", "install", f"./examples/plugins/{name}")
    return f"example-{name}"


def install_new(environment, kind):
    """Follows the commands that `goalward new` prints."""
    name, before = f"my-{kind}", environment.goalward_distributions()
    made = json.loads(environment.run("goalward", "new", kind, name, "--json"))
    (uv, *install), test, show = map(shlex.split, made["commands"])
    assert uv == "uv"  # The environment has no pip.
    environment.uv(*install)
    assert " passed" in environment.run(*test)
    assert f"{name} 0.1.0" in environment.run(*show)
    assert environment.goalward_distributions() == before
    return name


@pytest.mark.parametrize("name", ["eager", "my-planner"])
def test_a_planner(shared, name):
    package = install_example(shared, name) if name == "eager" else install_new(shared, "planner")
    assert f"planner {name} {package} 0.1.0" in listing(shared)
    assert attempt(shared, "Echo", "--planner", name) == "hello\n"

    shared.uv("pip", "uninstall", package)

    error = attempt(shared, "Echo", "--planner", name, fails=True)
    assert f"There is no planner named {name}. Install the package that offers it." in error


def test_the_example_tool_group(shared):
    package = install_example(shared, "notes")
    for text in (listing(shared), attempt(shared, "Save", fails=True)):
        assert re.search(r"path: Field required.*\[notes\].*GOALWARD_NOTES__", text)
    assert attempt(shared, "Save", GOALWARD_NOTES__PATH="notes.db") == "Saved hello.\n"

    shared.uv("pip", "uninstall", package)

    assert "There is no tool group named notes. Install" in attempt(shared, "Save", fails=True)


def test_a_new_tool_group(shared):
    package = install_new(shared, "tools")
    assert attempt(shared, "Count") == "{'hello': 1}\n"

    shared.uv("pip", "uninstall", package)

    assert "There is no tool group named my-tools. Install" in attempt(shared, "Count", fails=True)


@pytest.mark.parametrize("name", ["llamacpp", "my-provider"])
def test_a_provider(shared, name, server):
    is_example = name == "llamacpp"
    package = install_example(shared, name) if is_example else install_new(shared, "provider")
    url = server.url.removesuffix("/v1") if is_example else server.url
    settings = {"GOALWARD_PROVIDERS": json.dumps({name: {"base_url": url}})}
    assert attempt(shared, "Ask", "--model", f"{name}:small", **settings) == "hello back\n"

    shared.uv("pip", "uninstall", package)

    error = attempt(shared, "Ask", "--model", f"{name}:small", fails=True, **settings)
    assert f"There is no provider named {name}. Install" in error


def test_a_new_agent(shared):
    package = install_new(shared, "agent")
    assert "count=2" in shared.run("python", "agents.py", "my-agent", "two words")
    assert '"count": 2' in shared.run("goalward", "run", "my_agent", "two words")

    shared.uv("pip", "uninstall", package)

    error = shared.run("python", "agents.py", "my-agent", "two words", fails=True)
    assert re.search("NotFound: .*my-agent", error)


def test_without_one_of_our_planners_the_rest_work(shared):
    shared.uv("pip", "uninstall", "goalward-utility")
    error = attempt(shared, "Echo", "--planner", "utility", fails=True)
    try:
        for planner in ("goap", "hybrid", "supervisor"):
            assert attempt(shared, "Echo", "--planner", planner) == "hello\n"
    finally:
        shared.follow(error)

    assert attempt(shared, "Echo", "--planner", "utility") == "hello\n"
