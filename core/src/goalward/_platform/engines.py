"""Which engine a `store` means."""

from pathlib import Path

from goalward._engine.host import Host
from goalward._engine.local import LocalEngine
from goalward._engine.protocol import Engine

MEMORY = ":memory:"


def open_engine(host: Host) -> Engine:
    """Memory for none, SQLite for a path, and a plugin's engine for a URL of its scheme."""
    store = host.settings.core.store or MEMORY
    scheme, is_url, rest = store.partition("://")
    if not is_url:
        return LocalEngine(host, None if store == MEMORY else Path(store))
    if scheme == "sqlite":
        # As SQLAlchemy has it: three slashes before a relative path, and four before an absolute.
        return LocalEngine(host, Path(rest.removeprefix("/")))
    engine: Engine = host.registry.find("engine", scheme)(store, host)
    return engine
