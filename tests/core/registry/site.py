"""A scratch folder in which plugins are installed as pip would leave them."""

import os
import sys
from textwrap import dedent

import pytest

PLANNER = """
from goalward.planning import Finish, Start, Wait

class First:
    needs_goals = False

    async def decide(self, situation):
        if situation.running:
            return Wait()
        names = sorted(step.name for step in situation.runnable)
        return Start(names[:1], reason="first by name") if names else Finish()

@hookimpl
def goalward_planners():
    return {{"{name}": First}}
"""


class Site:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), "utf-8")

    def install(self, name, source):
        """The distribution `acme-NAME`, with the module `acme_NAME` as the entry point `NAME`."""
        self.write(f"acme_{name}.py", f"from goalward import hookimpl\n{dedent(source)}")
        info = f"acme_{name}-1.0.dist-info"
        (self.folder / info).mkdir()
        self.write(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: acme-{name}\nVersion: 1.0\n")
        self.write(f"{info}/entry_points.txt", f"[goalward]\n{name} = acme_{name}\n")
        # The import system lists a folder afresh only when its time has changed.
        stamp = len(list(self.folder.iterdir()))
        os.utime(self.folder, (stamp, stamp))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The working folder, on the import path, with no settings from outside."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in os.environ if name.startswith("GOALWARD_")]:
        monkeypatch.delenv(name)
    yield Site(tmp_path)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
