from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def no_store_is_left_in_the_checkout():
    def stores():
        folders = [REPOSITORY / ".goalward", *REPOSITORY.glob("[!.]*/**/.goalward")]
        return {folder for folder in folders if folder.exists()}

    before = stores()
    yield
    assert stores() <= before, "A test ran a command in the checkout. Run it in tmp_path."
