import pytest

from tests.core.engine.conftest import WITHOUT_A_SERVER, platform, platforms  # noqa: F401
from tests.core.store.conftest import processes  # noqa: F401


@pytest.fixture(params=WITHOUT_A_SERVER)
def new_platform(request, tmp_path):
    return platforms(request.param, tmp_path)
