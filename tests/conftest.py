import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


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
