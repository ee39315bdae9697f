"""`goalward new`."""

import keyword
import os
import re
import shlex
import shutil
import subprocess
import sys
from enum import StrEnum
from importlib.metadata import distributions
from importlib.resources import files
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated, NamedTuple

import typer

from goalward._cli import options
from goalward._cli.output import command
from goalward._declarations.errors import GoalwardError
from goalward._platform.platform import Platform
from goalward._registry.settings import CoreSettings, Settings

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST_NAME = 30


class Kind(StrEnum):
    """What a new package offers. Each has a folder of templates."""

    PLANNER = "planner"
    TOOLS = "tools"
    PROVIDER = "provider"
    MIDDLEWARE = "middleware"
    AGENT = "agent"

    @property
    def offer(self) -> str:
        """What `goalward plugins` calls it."""
        return "tool group" if self is Kind.TOOLS else self.value


class _Names(NamedTuple):
    """The forms of a package's name, which the templates use."""

    package: str
    module: str
    name: str
    title: str
    variable: str

    @classmethod
    def of(cls, package: str) -> "_Names":
        name = re.sub(r"^goalward[-_](?=[a-z])", "", package)
        words = re.split("[-_]", name)
        title, variable = "".join(map(str.capitalize, words)), "_".join(words).upper()
        return cls(package, package.replace("-", "_"), name, title, variable)


def new(
    kind: Annotated[
        Kind, typer.Argument(metavar="KIND", help="planner, tools, provider, middleware or agent.")
    ],
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The name of the package and of its folder.")
    ],
    as_json: options.Json = False,
) -> None:
    """Write a small plugin package, with a passing test."""
    with command(as_json) as output:
        names = _checked(name, kind)
        texts = _rendered(kind, names)
        _write(Path(name), texts)
        paths, commands = [f"{name}/{path}" for path in texts], _next_commands(name)
        lines = [
            "Wrote:",
            *(f"  {path}" for path in paths),
            "",
            "Install it beside Goalward, test it, and see it listed:",
            *(f"  {line}" for line in commands),
        ]
        data = {"kind": kind, "folder": name, "files": paths, "commands": commands}
        output.result("\n".join(lines), data)


def _checked(package: str, kind: Kind) -> _Names:
    if not _NAME.fullmatch(package) or len(package) > _LONGEST_NAME:
        raise GoalwardError(
            f"{package!r:.60} can't name a package. Start with a letter, and use up to "
            f"{_LONGEST_NAME} lower-case letters, digits and single hyphens, as in my-{kind}."
        )
    if os.path.lexists(package):
        raise GoalwardError(f"./{package} already exists. Choose another name, or move it away.")
    names = _Names.of(package)
    if clash := _clash(names, kind):
        raise GoalwardError(f"{package} can't name a package: {clash}. Choose another name.")
    return names


def _clash(names: _Names, kind: Kind) -> str | None:
    if keyword.iskeyword(names.module):
        return "it is a Python keyword"
    if names.module in sys.stdlib_module_names or find_spec(names.module):
        return f"there is already a module named {names.module}"
    if any(distributions(name=names.package)):
        return "it would replace an installed package"
    if kind in (Kind.TOOLS, Kind.MIDDLEWARE) and not _is_free_table(names.name):
        return f"its settings, under [{names.name}], would be taken for Goalward's own"
    for plugin in Platform().plugins:
        if names.name in plugin.offers.get(kind.offer, ()):
            return f"{plugin} already offers the {kind.offer} {names.name}"
    return None


def _is_free_table(name: str) -> bool:
    Settings()  # A fault in the user's own settings is reported as that.
    try:
        Settings({name: {}})
    except GoalwardError:
        return False
    return name not in CoreSettings.model_fields


def _rendered(kind: Kind, names: _Names) -> dict[str, str]:
    """The text of each file, by path. Templates end in .tmpl, so no tool takes them for code."""
    folder, source = files("goalward._cli") / "templates", f"src/{names.module}"
    needs = '"httpx>=0.28"' if kind is Kind.PROVIDER else ""
    values = names._asdict() | {"offer": kind.offer, "dependencies": needs}

    def render(template: Traversable, **more: str) -> str:
        return Template(template.read_text("utf-8")).substitute(values | more)

    own = {file.name.removesuffix(".tmpl"): render(file) for file in (folder / kind).iterdir()}
    texts = {
        "README.md": render(folder / "README.md.tmpl", usage=own.pop("usage.md").rstrip()),
        "pyproject.toml": render(folder / "pyproject.toml.tmpl"),
        f"tests/test_{names.module}.py": own.pop("tests.py"),
        f"{source}/py.typed": "",
    }
    texts |= {f"{source}/{name}": text for name, text in own.items()}
    return dict(sorted(texts.items()))


def _write(folder: Path, texts: dict[str, str]) -> None:
    is_ours = False
    try:
        folder.mkdir()
        is_ours = True
        for path, text in texts.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")
    except OSError as error:
        if is_ours:
            shutil.rmtree(folder, ignore_errors=True)
        raise GoalwardError(
            f"./{folder} can't be written: {error.strerror}. Run this in a folder where you can."
        ) from None


def _next_commands(package: str) -> list[str]:
    """Each names this interpreter, since a plugin is found only in Goalward's own environment."""
    python = sys.executable
    if find_spec("pip"):
        install = [python, "-m", "pip", "install"]
    else:
        install = ["uv", "pip", "install", "--python", python]
    # Without the ./ an installer would look the name up in a package index.
    folder = f"./{package}"
    commands = [
        [*install, "-e", folder, "pytest"],
        [python, "-m", "pytest", folder],
        [python, "-m", "goalward", "plugins"],
    ]
    return list(map(subprocess.list2cmdline if os.name == "nt" else shlex.join, commands))
