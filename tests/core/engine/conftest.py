"""Every test of the engine runs against each store."""

import pytest

from goalward import Platform


@pytest.fixture(params=["memory", "sqlite"])
def new_platform(request, tmp_path):
    store = tmp_path / "runs.db" if request.param == "sqlite" else None
    return lambda **options: Platform(store=store, **{"settings": {"backoff": 0}} | options)


@pytest.fixture
async def platform(new_platform):
    async with new_platform() as opened:
        yield opened
