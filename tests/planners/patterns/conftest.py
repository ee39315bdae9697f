from tests.core.engine.conftest import new_platform, platform  # noqa: F401
from tests.core.store.conftest import processes  # noqa: F401
