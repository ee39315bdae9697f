import json

import pytest

from examples import shop
from goalward import Platform
from goalward_chat import Conversation
from tests.conftest import REPOSITORY
from tests.core.engine.conftest import new_platform  # noqa: F401 - a fixture


@pytest.fixture
def records():
    return shop.Records(**json.loads((REPOSITORY / "examples/data/shop.json").read_text("utf-8")))


@pytest.fixture
def options(records):
    """Those of a platform that has the shop's desk, on records of the test's own."""
    provides = {shop.Records: lambda _: records}
    return {"agents": [shop.desk], "provides": provides, "settings": {"backoff": 0}}


@pytest.fixture
async def talk(options):
    """A conversation with the shop's desk, which has no model."""
    async with Platform(**options) as platform:
        yield Conversation(platform, shop.desk, "c")
