import json
import sys

import pytest

from tests.core.cli.command import as_json, goalward
from tests.core.registry.site import PLANNER

TWINS = """
from goalward import *

@agent
class Left:
    @goal
    def done(self) -> str:
        return "left"

@agent(name="right-hand")
class Right:
    @goal
    def done(self) -> str:
        return "right"
"""


def one_goal(site, signature, body, options="", above=""):
    source = f"from goalward import *\n{above}\n@agent\nclass One:\n    @goal({options})\n"
    site.write("one.py", f"{source}    async def go(self, {signature}) -> str:\n        {body}\n")


@pytest.mark.parametrize("target", ["shop.py", "./shop.py:Shop", "shop:Shop", "shop"])
def test_only_the_result_is_on_stdout(target):
    ran = goalward(f"run {target} tea")
    assert (ran.exit_code, json.loads(ran.stdout)) == (0, {"text": "1 tea"})
    assert "reading [/x]" in ran.stderr
    assert "[Shop] plan: read → bill (cost 2)\n" in ran.stderr
    assert "[Shop] read → Order(item='tea', count=1)\n" in ran.stderr


def test_a_goal_is_chosen_by_name_or_type():
    assert goalward("run shop.py thé --goal label").stdout == "thé\n"
    assert as_json("run shop.py tea --goal Order")["result"] == {"item": "tea", "count": 1}


def test_a_run_as_json():
    run = as_json("run shop.py tea")
    assert (run["status"], run["actions"]) == ("COMPLETED", ["read", "bill"])
    assert run["usage"] == {"actions": 2, "tokens": 0, "usd": 0}


def test_models_and_the_planner_are_chosen_by_option(site):
    provider = """
@hookimpl
def goalward_model_providers():
    from goalward.testing import ScriptedModel
    return {"echo": ScriptedModel}
"""
    site.install("echo", PLANNER.format(name="first") + provider)
    one_goal(site, "ai: Ai", "return await ai.text('who')", "model='fast'")
    ran = goalward("run one.py -m echo:slow --model fast=echo:a=b --planner first")
    assert ran.stdout == "a=b\n"
    assert "chose go: first by name" in ran.stderr


def test_the_tool_groups_of_the_target_are_at_hand(site):
    group = "def ping(): return 'pong'\nNET = ToolGroup('net', [ping])"
    body = "return await ctx.tools('net').call('ping')"
    one_goal(site, "ctx: Context", body, "tool_groups=['net']", group)
    assert goalward("run one.py").stdout == "pong\n"


def test_an_error_in_an_action_points_to_its_line():
    ran = goalward("run shop.py fault --goal bill")
    assert (ran.exit_code, ran.stdout) == (1, "")
    assert "KeyError: 'no price' (shop.py:23)" in ran.stderr
    assert "Traceback" not in ran.stderr


def test_a_run_without_its_input_is_stuck_and_says_what_to_give():
    ran = goalward("run shop.py")
    assert (ran.exit_code, ran.stdout) == (3, "")
    assert ran.stderr.endswith(" 'some text' --target shop.py\n")


def test_waiting_and_a_spent_budget_have_their_own_exit_codes(site):
    one_goal(site, "", "return 'paid'", "confirm='Pay?'")
    assert goalward("run one.py").exit_code == 4
    assert as_json("run one.py")["questions"][0]["message"] == "Pay?"
    site.write("goalward.toml", "[budget]\nactions = 1")
    assert goalward("run shop.py tea").exit_code == 6
    assert "3 STUCK" in " ".join(goalward("run --help").stdout.split())


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run", "Missing argument"),
        ("run shop.py --modle x", "--model"),
        ("run shoop.py", "Did you mean shop.py?"),
        ("run absent:Shop", "There is no module absent"),
        ("run shop.py:Shoop", "Did you mean Shop?"),
        ("run json", "has no agent"),
        ("run .", "There is no file"),
        ("run shop.py tea --goal bil", "Did you mean bill?"),
        ("run shop.py tea --model qwen3", "provider:name"),
        ("run shop.py tea --planner gaop", "Did you mean goap?"),
        ("plan shoop.py", "There is no file"),
        ("check shop.py --goal nothing", "has no goal named nothing"),
        ("plugins extra", "unexpected extra argument"),
    ],
)
def test_a_mistake_gets_a_short_message(line, complaint):
    ran = goalward(line)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert complaint in ran.stderr
    assert len(ran.stderr.splitlines()) <= 4
    assert complaint in as_json(line)["error"]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("\n1 / 0", "ZeroDivisionError"),
        ("\ndef (", "SyntaxError"),
        ("\nimport absent_library", "No module named 'absent_library'"),
        ("import json\njson.loads('')", "JSONDecodeError"),
        ("\nfrom . import sibling", "package.module:Agent"),
    ],
)
def test_an_error_at_import_points_to_its_line(site, source, complaint):
    site.write("bad.py", source)
    ran = goalward("run bad.py")
    assert ran.exit_code == 2
    assert complaint in ran.stderr
    assert "bad.py:2)" in ran.stderr


def test_an_error_in_a_constructor_points_to_its_line(site):
    one_goal(site, "", "return ''\n    def __init__(self):\n        raise OSError('no database')")
    ran = goalward("run one.py")
    assert ran.exit_code == 1
    assert ran.stderr.startswith("OSError: no database (")
    assert ran.stderr.endswith("one.py:9)\n")


def test_two_agents_that_share_a_goals_name(site):
    site.write("twins.py", TWINS)
    listing = goalward("run twins.py").stderr
    assert "twins.py:Left  (goals: done)" in listing
    assert "twins.py:right-hand  (goals: done)" in listing
    assert "Left.done or right-hand.done" in goalward("run twins.py --goal done").stderr
    assert goalward("run twins.py --goal Left.done").stdout == "left\n"
    assert goalward("run twins.py:right-hand").stdout == "right\n"
    assert goalward("run twins.py:Right --goal done").stdout == "right\n"
    assert goalward("check twins.py --goal Left.done").stdout == "Nothing is wrong with Left.\n"


def test_escape_sequences_and_line_breaks_stay_text():
    ran = goalward("run shop.py '\x1b[2J\u202ea\n[Shop] completed' --goal bill")
    assert "[Shop] bill: \\x1b[2J\\u202ea [Shop] completed\n" in ran.stderr
    assert not {"\x1b", "\u202e"} & set(ran.output)
    assert goalward("run shop.py '\x1b[2J' --goal label").stdout == "\\x1b[2J\n"
    assert as_json("run shop.py '\x1b[2J' --goal label")["result"] == "\x1b[2J"


def test_a_result_with_characters_that_cannot_be_shown_is_still_json():
    ran = goalward("run shop.py '\x9bé' --goal bill")
    assert json.loads(ran.stdout) == {"text": "1 \x9bé"}
    assert ran.stdout.isascii()


def test_a_fault_in_showing_progress_does_not_hide_the_result(monkeypatch):
    monkeypatch.setattr("goalward._cli.watching.narrate", lambda event: 1 / 0)
    ran = goalward("run shop.py tea --goal label")
    assert (ran.exit_code, ran.stdout) == (0, "tea\n")
    assert "progress can't be shown" in ran.stderr


def test_plan_runs_no_action():
    ran = goalward("plan shop.py tea")
    assert (ran.stdout, ran.stderr) == ("read → bill (cost 2)\n", "")
    plan = as_json("plan shop.py tea")
    assert (plan["actions"], plan["cost"]) == (["read", "bill"], 2)
    assert plan["mermaid"].startswith("flowchart")
    assert goalward("plan shop.py tea --mermaid").stdout.strip() == plan["mermaid"].strip()
    assert goalward("plan shop.py").exit_code == 3
    assert "read needs UserInput" in as_json("plan shop.py")["error"]


def test_a_flowchart_carries_the_reason_as_comments():
    reason = as_json("plan shop.py tea --why label")["why"]
    chart = goalward("plan shop.py tea --why label --mermaid").stdout
    assert chart.startswith("flowchart")
    assert [
        line.partition("%% ")[2] for line in chart.splitlines() if "%%" in line
    ] == reason.splitlines()


@pytest.mark.parametrize("command", ["run", "plan", "check"])
def test_a_misspelt_role_gets_a_hint(site, command):
    one_goal(site, "ai: Ai", "return ''", "model='fast'")
    assert "Did you mean default?" in goalward(f"{command} one.py -m defualt=ollama:x").stderr
    assert "Did you mean fast?" in goalward(f"{command} one.py -m fsat=ollama:x").stderr
    assert "Did you mean" not in goalward(f"{command} one.py -m judge=ollama:x").stderr


def test_check_fails_only_for_errors(site):
    ran = goalward("check shop.py")
    assert (ran.exit_code, ran.stdout.splitlines()[-1]) == (0, "Nothing is wrong with Shop.")
    one_goal(site, "ai: Ai", "return ''")
    assert goalward("check one.py").exit_code == 1
    assert [f["level"] for f in as_json("check one.py")["findings"]] == ["error", "warning"]
    assert goalward("check one.py --model ollama:qwen3").exit_code == 0


def test_plugins_shows_offers_clashes_and_failures(site):
    site.install("a", PLANNER.format(name="fast"))
    site.install("b", "print('noise')\nraise RuntimeError('halfway')")
    site.install("c", PLANNER.format(name="fast"))
    rows = [" ".join(line.split()) for line in goalward("plugins").stdout.splitlines()]
    assert "planner fast acme-a 1.0 clashes with acme-c 1.0" in rows
    assert "plugin b acme-b 1.0 failed to load: RuntimeError: halfway" in rows
    listed = {plugin["name"]: plugin for plugin in as_json("plugins")["plugins"]}
    assert listed["goap"]["offers"] == {"planner": ["goap"]}


def test_plugins_lists_a_name_in_the_settings_that_is_not_installed(site):
    site.write("goalward.toml", '[plugins]\ndisable = ["elsewhere", "goap"]')
    assert as_json("plugins")["problems"] == [
        "disable under [plugins] names elsewhere, which is not installed."
    ]


@pytest.mark.parametrize(("name", "plugin"), [("ui", "ui"), ("serve", "mcp"), ("tools", "mcp")])
def test_a_command_of_an_absent_plugin_says_how_to_get_it(monkeypatch, name, plugin):
    monkeypatch.setattr("goalward._registry.loading.entry_points", lambda group: [])
    ran = goalward(name)
    assert ran.exit_code == 2
    assert f"There is no command named {name}. Install the package goalward-{plugin}:" in ran.stderr


def test_a_command_of_a_plugin_that_is_kept_out_says_so(site):
    site.write("goalward.toml", '[plugins]\nallow = ["goap"]')
    assert "keep the plugin ui out" in goalward("ui").stderr
    assert "No such command" in goalward("wroker").stderr


def test_the_version_imports_no_plugin(site):
    site.install("slow", PLANNER.format(name="slow"))
    assert goalward("--version").stdout.startswith("goalward 0.")
    assert "acme_slow" not in sys.modules


COMMAND = """
import typer
from goalward import GoalwardError

app = typer.Typer()

@app.command()
def greet(name: str):
    if not name:
        raise GoalwardError("Give a name.")
    print(f"hello {name}")

@hookimpl
def goalward_commands():
    return {"greet": app}
"""


def test_a_plugin_adds_a_command_despite_a_broken_neighbour(site):
    site.install("a", COMMAND)
    site.install("b", "@hookimpl\ndef goalward_commands(): return {'odd': print}")
    assert goalward("greet Ada").stdout == "hello Ada\n"
    helped = goalward("--help")
    assert "greet" in helped.stdout
    assert "is not a typer.Typer app" in helped.stderr
    mistaken = goalward("greet ''")
    assert (mistaken.exit_code, mistaken.stderr.splitlines()[-1]) == (2, "Give a name.")


def test_a_command_that_several_plugins_offer_is_none_of_theirs(site):
    for name in "abc":
        site.install(name, COMMAND)
    ran = goalward("greet Ada")
    assert ran.exit_code == 2
    assert "acme-a 1.0 and by acme-b 1.0 and by acme-c 1.0" in ran.stderr
