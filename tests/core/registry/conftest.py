from tests.core.registry.site import site

__all__ = ["site"]
