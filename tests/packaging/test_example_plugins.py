"""The packages in examples/plugins pass their own tests, and `goalward plugins` tells of them."""

import json
import re
import sys

from tests.packaging.conftest import run
from tests.packaging.packages import EXAMPLES, link, project_of, run_their_tests


def test_each_passes_its_own_tests(tmp_path):
    report = run_their_tests(EXAMPLES, tmp_path)

    for name in ("eager", "llamacpp", "mask", "notes"):
        assert re.search(f"test_{name}.py::test_it_keeps_the_.*_contract PASSED", report)


def test_none_would_fetch_a_package_of_our_name():
    needs = [need for package in EXAMPLES for need in project_of(package)["dependencies"]]

    assert [need for need in needs if need.startswith("goalward")] == []


def test_the_list_has_each_offer_or_the_setting_that_it_lacks(tmp_path):
    listing = [sys.executable, "-m", "goalward", "plugins"]
    path = link(EXAMPLES, tmp_path)

    unset = re.sub(" +", " ", run(*listing, cwd=tmp_path, PYTHONPATH=path))
    data = run(*listing, "--json", cwd=tmp_path, PYTHONPATH=path, GOALWARD_NOTES__PATH="notes.db")

    assert "planner eager example-eager 0.1.0\n" in unset
    assert "middleware mask example-mask 0.1.0\n" in unset
    assert "provider llamacpp example-llamacpp 0.1.0\n" in unset
    assert re.search(r"notes example-notes 0.1.0\s+failed.*path: Field required.*\[notes\]", unset)
    [notes] = [plugin for plugin in json.loads(data)["plugins"] if plugin["name"] == "notes"]
    assert (notes["offers"], notes["error"]) == ({"tool group": ["notes"]}, None)
    assert not (tmp_path / "notes.db").exists()
