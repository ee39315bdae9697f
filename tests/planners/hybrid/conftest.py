from tests.core.conftest import platform

__all__ = ["platform"]
