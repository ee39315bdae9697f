"""Public names are promises: none may change or go unnoticed."""

import importlib
import pkgutil

import pytest

from tests.packaging.surface import MODULES, PINNED, render

HOW_TO_UPDATE = """The public interface differs from tests/packaging/surface.txt.

For an addition, document it in docs/, run `python -m tests.packaging.surface`, and commit the file.
A line that goes or changes breaks users' code, unless it only gains an optional parameter.
"""


def test_the_public_interface_is_as_pinned():
    pinned, found = PINNED.read_text("utf-8").splitlines(), render().splitlines()
    changes = [f"- {line}" for line in pinned if line not in found]
    changes += [f"+ {line}" for line in found if line not in pinned]

    assert not changes, "\n".join([HOW_TO_UPDATE, *changes])


@pytest.mark.parametrize("name", MODULES)
def test_every_other_module_is_private(name):
    folders = getattr(importlib.import_module(name), "__path__", [])
    inner = [module.name for module in pkgutil.iter_modules(folders)]

    assert {f"{name}.{each}" for each in inner if not each.startswith("_")} <= set(MODULES)
