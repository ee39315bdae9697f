import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.core.cli.command import as_json, goalward
from tests.core.cli.terminal import Terminal, posix

DEPOT = """
import asyncio, pathlib
from contextlib import asynccontextmanager
from pydantic import BaseModel
from goalward import *

class Parcel(BaseModel):
    kilos: int

@asynccontextmanager
async def open_scales():
    def weigh(kilos: int) -> int:
        return kilos * 1000
    print("scales opened")
    yield [weigh]

scales = ToolGroup("scales", open_scales)

@agent
class Depot:
    @goal(confirm="Send it?", tool_groups=["scales"])
    async def send(self, parcel: Parcel, note: str, ctx: Context) -> str:
        return f"sent {await ctx.tools('scales').call('weigh', kilos=parcel.kilos)} g {note}"

@agent
class Slow:
    @goal
    async def wait(self, text: UserInput, ctx: Context) -> str:
        ctx.progress("holding on")
        while not pathlib.Path("go").exists():
            await asyncio.sleep(0.02)
        return text.content.upper()

@agent
class Wise:
    @goal
    async def think(self, text: UserInput, ai: Ai) -> str:
        def count() -> int:
            return 1
        return await ai.text(text.content, tools=[count])
"""
PROVIDER = """
@hookimpl
def goalward_model_providers():
    from langchain_core.messages import AIMessage
    from goalward.testing import ScriptedModel

    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    return {"acme": lambda name: ScriptedModel(AIMessage("42", usage_metadata=usage))}
"""
SEND = """/run -i 'Parcel={"kilos": 2}' -i note=today"""


@pytest.fixture(autouse=True)
def depot(site):
    site.write("depot.py", DEPOT)


def shell(arguments, *lines):
    return goalward(f"shell {arguments}", "".join(f"{line}\n" for line in lines))


def test_a_pipe_gets_results_and_views_and_nothing_else():
    ran = shell("shop.py", "/goal label", "it's \x1b[2J", "", "/plan", "/blackboard", "/tools")
    assert ran.exit_code == 0
    assert ran.stdout.splitlines() == [
        "it's \\x1b[2J",
        "Shop (goap): COMPLETED",
        "  plan: read → label (cost 7)",
        "  took: read, label",
        "Shop",
        '  UserInput {"content": "it\'s \\u001b[2J"}  (given)',
        '  Order {"item": "it\'s \\u001b[2J", "count": 1}  (from read)',
        '  str "it\'s \\u001b[2J"  (from label)',
        "The run used no tools.",
    ]
    assert [run["status"] for run in as_json("runs")["runs"]] == ["COMPLETED"]
    assert not Path(".goalward/history").exists()


def test_runs_share_their_tool_groups_and_a_store_in_memory():
    lines = ["/use Depot", SEND, "/answer yes", SEND, "/answer yes", "/tools", "/exit", "/nope"]
    ran = shell("depot.py --store :memory:", *lines)
    assert ran.exit_code == 0
    calls = 'Depot > send\n  weigh {"kilos": 2} → 2000\n'
    assert ran.stdout == "sent 2000 g today\n" * 2 + calls
    assert ran.stderr.count("scales opened") == 1
    assert "  /answer '" in ran.stderr
    assert not Path(".goalward").exists()


def test_the_models_and_tools_of_an_earlier_run(site):
    site.install("wisdom", PROVIDER)
    id = as_json("run depot.py:Wise why --model acme:x")["id"]
    heading, row, *tools = shell("shop.py", f"/models {id[:6]}", f"/tools {id}").stdout.splitlines()
    assert heading.split() == ["MODEL", "STEP", "CALLS", "TOKENS", "COST", "SECONDS"]
    assert row.split()[:-1] == ["acme:x", "Wise", ">", "think", "1", "10", "no", "price"]
    assert tools == ["Wise > think", "  offered: count"]


def test_a_run_goes_on_by_the_command_that_is_suggested():
    stopped = shell("shop.py", "/run tea --goal label --budget actions=1")
    assert stopped.exit_code == 6
    assert shell("shop.py", stopped.stderr.splitlines()[-1]).stdout == "tea\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["hello"], "Pick an agent first, with /use: Depot, Slow, Wise."),
        (["/use Depo"], "Did you mean Depot?"),
        (["/use"], "/help use says what it takes."),
        (["/pln"], "Did you mean /plan?"),
        (["/etc/hosts is what?"], "use /run"),
        (["/plan"], "Nothing has been run yet."),
        (["/show zzz"], "There is no run zzz"),
        (["/run it's"], "No closing quotation."),
        (["/use Depot", "hello"], "Depot takes no text, but starts from Parcel, note."),
        (["/use Depot", "/goal sned"], "Did you mean send?"),
        (["/use Depot", "/run -i Parcel={"], "not valid JSON"),
        (["/use Depot", SEND, "/answer maybe"], "is answered with yes or no"),
        (["/use Depot", SEND, "/cancel", "/answer"], "has no open question"),
    ],
)
def test_a_mistake_ends_only_its_line(lines, said):
    ran = shell("depot.py", *lines)
    assert (ran.exit_code, said in ran.stderr) == (2, True), ran.stderr
    assert "    send: starts from Parcel, note" in shell("depot.py", *lines, "/agents").stdout


def test_it_needs_an_agent():
    ran = shell("")
    assert (ran.exit_code, "Name a file" in ran.stderr) == (2, True)


def test_other_commands_do_not_import_it():
    program = "import sys, goalward._cli; print(*sys.modules)"
    assert "prompt_toolkit" not in subprocess.check_output(
        [sys.executable, "-c", program], text=True
    )


@posix
def test_completion_forms_questions_and_history(site, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")
    with Terminal("shell", "depot.py") as terminal:

        def after(prompt, keys):
            shown = terminal.read_until(prompt)
            terminal.type(keys)
            return shown

        after("goalward>", "/us\t")
        after("e", " De\t")
        after("pot", "\r")
        after("Depot>", "/run\r")
        after("kilos (whole number):", "heavy\n")
        assert "valid integer" in after("kilos (whole number):", "3\n")
        after("(text):", "now\n")
        after("[yes/no]", "\x03")
        terminal.read_until("/answer '")
        after("Depot>", "/answer\r")
        assert "Send it?" in after("[yes/no]", "yes\n")
        terminal.read_until("sent 3000 g now")
        after("Depot>", " /goal hidden\r")
        terminal.read_until("no goal named hidden")
        after("Depot>", "/goal sk-0123456789\r")
        terminal.read_until("no goal named sk-")
        after("Depot>", "\x04")
        assert terminal.wait() == 0
    history = Path(".goalward/history")
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    kept = [line[1:] for line in history.read_text().splitlines() if line.startswith("+")]
    assert kept == ["/use Depot", "/run", "/answer"]
    with Terminal("shell", "depot.py") as terminal:
        after("goalward>", "\x1b[A")
        terminal.read_until("/answer")


@posix
def test_an_interrupt_stops_the_run_and_keeps_the_shell(site):
    with Terminal("shell", "depot.py:Slow") as terminal:
        terminal.read_until("Slow>")
        terminal.type("dropped\x03")
        terminal.read_until("dropped")
        terminal.read_until("\n")
        terminal.read_until("Slow>")
        for line in ("later\r", "/resume\r"):
            terminal.type(line)
            terminal.read_until("holding on")
            terminal.type("\x03")
            terminal.read_until("Go on with:")
            terminal.read_until("Slow>")
            assert [run["is_cut_off"] for run in as_json("runs")["runs"]] == [True]
        site.write("go", "")
        terminal.type("/resume\r")
        terminal.read_until("LATER\r\n")
        terminal.read_until("Slow>")
        terminal.type("/exit\r")
        assert terminal.wait() == 0
    assert b"Traceback" not in terminal.drawn


def test_models_says_only_what_the_journal_knows():
    ran = shell("depot.py", "/use Depot", SEND, "/models")
    assert ran.stdout == "No model call has finished in this run.\n"


@pytest.mark.parametrize(
    ("typed", "got"),
    [
        (r"UserInput=C:\notes\a.txt", r"C:\notes\a.txt"),
        (r"UserInput=\\host\share", r"\\host\share"),
        (r'"UserInput=C:\My notes\a.txt"', r"C:\My notes\a.txt"),
        (r"'UserInput=C:\My notes\a.txt'", r"C:\My notes\a.txt"),
        (r"UserInput=it\'s\ so", "it's so"),
    ],
)
def test_a_windows_path_keeps_its_backslashes(typed, got):
    assert goalward("shell shop.py", f"/run --goal label -i {typed}\n").stdout == f"{got}\n"
