"""Every example in the manual does what its page shows."""

import os
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile

import pytest
import typer

from goalward import Settings
from goalward._cli.app import app
from tests.docs.pages import PAGES, REPOSITORY, commands_in, matches

END_OF_BLOCK = "\x1e"


def blocks(wanted):
    found = [(page, block) for page in PAGES for block in page.blocks if wanted(block)]
    ids = [f"{page}:{block.line}" for page, block in found]
    return pytest.mark.parametrize(("page", "block"), found, ids=ids)


@pytest.fixture
def folder(page, tmp_path):
    """What a reader of the page has: the examples, and the files that the page defines."""
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    for block in (block for block in page.blocks if block.title):
        file = tmp_path / block.title
        assert not file.exists(), f"{page} defines {block.title} twice."
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block.text, "utf-8")
    return tmp_path


def python(folder, *arguments, variables=(), stderr=subprocess.PIPE):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GOALWARD_")}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"} | dict(variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def as_one_script(page):
    """Each line keeps the number that it has on the page, so a traceback points into the page."""
    lines = []
    for block in page.script:
        lines += [""] * (block.line - len(lines))
        lines += [*block.text.splitlines(), f"print(end={END_OF_BLOCK!r})"]
    return "\n".join(lines)


def parsed(command):
    """The variables before `goalward`, and the arguments after it."""
    words = shlex.split(command)
    variables = [word.split("=", 1) for word in takewhile(lambda word: "=" in word, words)]
    program, *arguments = words[len(variables) :]
    assert program == "goalward", f"Only goalward runs in a console block. Use `sh`: {command}"
    return variables, arguments


@pytest.mark.parametrize("page", [page for page in PAGES if page.script], ids=str)
def test_python_blocks_print_what_is_shown(page, folder):
    (folder / "page.py").write_text(as_one_script(page), "utf-8")

    ended = python(folder, "page.py")

    assert ended.returncode == 0, ended.stderr
    outputs = ended.stdout.split(END_OF_BLOCK)[:-1]
    for block, output in zip(page.script, outputs, strict=True):
        assert matches(block.output, output), f"{page}:{block.line} printed:\n{output}"


@blocks(lambda block: block.language == "console" and not block.needs_model)
def test_commands_print_what_is_shown(page, block, folder):
    exit_code = None
    for command, shown in commands_in(block):
        if command == "echo $?":
            output = str(exit_code)
        else:
            variables, arguments = parsed(command)
            ended = python(
                folder, "-m", "goalward", *arguments, variables=variables, stderr=subprocess.STDOUT
            )
            output, exit_code = ended.stdout, ended.returncode
        assert matches(shown, output), f"{page}:{block.line}: {command} printed:\n{output}"


@blocks(lambda block: block.language == "console" and block.needs_model)
def test_commands_that_need_a_model_parse(page, block):
    commands = typer.main.get_command(app).commands
    for command, _ in commands_in(block):
        _, (name, *arguments) = parsed(command)

        assert commands[name].make_context(name, arguments).args == []


@blocks(lambda block: block.language == "python" and (block.needs_model or block.title))
def test_python_outside_the_script_compiles(page, block):
    assert compile("\n" * block.line + block.text, str(page), "exec")


@blocks(lambda block: (block.title or "").startswith("test_") and not block.needs_model)
def test_a_test_passes_when_saved_as_its_own_file(page, block, folder):
    ended = python(folder, "-m", "pytest", "-q", block.title)

    assert ended.returncode == 0, ended.stdout


@blocks(lambda block: block.language == "toml" and block.title in (None, "goalward.toml"))
def test_settings_load(page, block, tmp_path):
    file = tmp_path / "goalward.toml"
    file.write_text(block.text, "utf-8")

    assert Settings(file)._core.concurrency >= 1
