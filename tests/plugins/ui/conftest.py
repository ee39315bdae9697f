from uuid import uuid4

import pytest

from tests.plugins.ui.served import BOOKS, SHOP, client_for, platform_on, serving


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ui")


@pytest.fixture(scope="session")
def url(folder):
    with serving(folder, SHOP, BOOKS) as address:
        yield address


@pytest.fixture(scope="session")
def bare_url(folder, url):
    """A page over the same store, with no target."""
    with serving(folder) as address:
        yield address


@pytest.fixture
def id():
    return uuid4().hex


@pytest.fixture
async def platform(folder, url):
    """To the server, this is another process."""
    async with platform_on(folder) as opened:
        yield opened


@pytest.fixture
async def api(url):
    async with client_for(url) as client:
        yield client


@pytest.fixture
async def bare_api(bare_url):
    async with client_for(bare_url) as client:
        yield client
