import importlib
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Imports an example by name, from the project's root as its commands are run."""
    monkeypatch.chdir(EXAMPLES.parent)
    monkeypatch.setenv("GOALWARD_STORE", str(tmp_path / "runs.db"))
    monkeypatch.syspath_prepend(EXAMPLES)
    yield importlib.import_module
    for path in EXAMPLES.glob("*.py"):
        sys.modules.pop(path.stem, None)
