from tests.core.cli.command import goalward
from tests.core.cli.terminal import Terminal, posix

POET = """
import asyncio, pathlib
from goalward import *

@agent
class Poet:
    @goal
    async def write(self, ai: Ai) -> int:
        async for piece in ai.stream("go"):
            while "end" in piece and pathlib.Path("hold").exists():
                await asyncio.sleep(0.02)
        return 7
"""
PROVIDER = """
@hookimpl
def goalward_model_providers():
    from goalward.testing import ScriptedModel

    reply = "Roses [red]\\x1b]0;title\\x07\\n\\n" + "word " * 40 + "the end"
    return {"acme": lambda name: ScriptedModel(reply)}
"""


def test_a_pipe_gets_whole_lines_on_stderr(site):
    site.write("poet.py", POET)
    site.install("poems", PROVIDER)
    ran = goalward("run poet.py --model acme:x")
    assert ran.stdout == "7\n"
    assert [line for line in ran.stderr.splitlines() if " |" in line] == [
        "[Poet] write | Roses [red]\\x1b]0;title\\x07",
        "[Poet] write |",
        "[Poet] write |" + " word" * 32,
        "[Poet] write |" + " word" * 8 + " the end",
    ]


@posix
def test_a_terminal_shows_the_text_while_the_step_runs(site):
    site.write("poet.py", POET)
    site.install("poems", PROVIDER)
    site.write("hold", "")
    with Terminal("run", "poet.py", "--model", "acme:x") as terminal:
        screen = terminal.read_until("the end")
        assert "Roses [red]\\x1b]0;title\\x07" in screen
        assert "✓ write" not in screen
        (site.folder / "hold").unlink()
        terminal.read_until("✓ write")
        assert terminal.wait() == 0
    assert b"\x1b]0;" not in terminal.drawn
