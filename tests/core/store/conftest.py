import pytest

from goalward import Platform
from tests.core.store.processes import Processes


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store" / "runs.db"


@pytest.fixture
def restart(store):
    """Each call gives a new platform on the same store."""
    return lambda *agents, **options: Platform(
        agents=agents, store=store, **{"settings": {"backoff": 0}} | options
    )


@pytest.fixture
def processes():
    started = Processes()
    yield started
    started.end()
