import pytest

from goalward import Platform


@pytest.fixture
async def platform():
    async with Platform(settings={"backoff": 0}) as opened:
        yield opened
