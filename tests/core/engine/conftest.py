"""Every test of the engine runs against each store, and against an engine of the test's own."""

from functools import partial

import pytest

from goalward import Platform
from tests.core.engine.kept import kept_platform
from tests.plugins.temporal.stores import platforms_on_a_new_queue

WITHOUT_A_SERVER = ["memory", "sqlite", "kept"]


def platforms(store, folder):
    """A function that makes platforms on one store."""
    make = {
        "memory": lambda: Platform,
        "sqlite": lambda: partial(Platform, store=folder / "runs.db"),
        "kept": lambda: partial(kept_platform, {}),
        "temporal": platforms_on_a_new_queue,
    }[store]()
    return lambda settings=None, **more: make(settings={"backoff": 0, **(settings or {})}, **more)


@pytest.fixture(params=[*WITHOUT_A_SERVER, pytest.param("temporal", marks=pytest.mark.temporal)])
def new_platform(request, tmp_path):
    return platforms(request.param, tmp_path)


@pytest.fixture
def a_while(request):
    """Seconds that are ample for a few steps."""
    return 6 if request.node.get_closest_marker("temporal") else 1


@pytest.fixture
async def platform(new_platform):
    async with new_platform() as opened:
        yield opened
