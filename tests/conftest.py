import gc
import os
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]

# Containers often forbid bytecode files. The hundreds of processes that tests start would then
# each compile their imports anew, which takes most of the time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Hides the tests and their imports from the garbage collector, which saves a fifth."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_runtest_setup(item):
    if item.get_closest_marker("temporal") and not os.environ.get("TEMPORAL_TEST_SERVER"):
        pytest.skip("needs a Temporal server; runs under .ci/with-temporal")


@pytest.fixture(scope="session", autouse=True)
def no_store_is_left_in_the_checkout():
    def stores():
        folders = [REPOSITORY / ".goalward", *REPOSITORY.glob("[!.]*/**/.goalward")]
        return {folder for folder in folders if folder.exists()}

    before = stores()
    yield
    assert stores() <= before, "A test ran a command in the checkout. Run it in tmp_path."
