"""Which engine a `store` means."""

from pathlib import Path

from goalward._engine.local.runner import LocalRunner
from goalward._engine.runner import Runner
from goalward._execution.host import Host

MEMORY = ":memory:"


def open_runner(host: Host) -> Runner:
    """Memory for none, SQLite for a path, and a plugin's engine for a URL of its scheme."""
    store = host.settings.store or MEMORY
    scheme, is_url, rest = store.partition("://")
    if not is_url:
        return LocalRunner(host, None if store == MEMORY else Path(store))
    if scheme == "sqlite":
        # As SQLAlchemy has it: three slashes before a relative path, and four before an absolute.
        return LocalRunner(host, Path(rest.removeprefix("/")))
    from goalward._engine.remote.client import EngineClient

    return EngineClient(host, host.registry.find("engine", scheme)(store, host.settings))
