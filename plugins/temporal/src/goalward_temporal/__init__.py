"""Runs as Temporal workflows. The SDK is slow to import, so it is imported only when it is used."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from goalward import Platform, Settings, hookimpl

if TYPE_CHECKING:
    from goalward.engines import Engine

__all__ = ["working"]


@asynccontextmanager
async def working(platform: Platform) -> AsyncIterator[None]:
    """Have a platform do its store's work, with the agents that it serves, for the `with` block."""
    from goalward_temporal._worker import at_work

    async with at_work(platform):
        yield


@hookimpl
def goalward_engines() -> dict[str, Callable[[str, Settings], "Engine"]]:
    """Offer the engine for `temporal://` stores."""
    return {"temporal": _open_engine}


@hookimpl
def goalward_commands() -> dict[str, object]:
    """Offer `worker`."""
    from goalward_temporal._command import app

    return {"worker": app}


def _open_engine(store: str, settings: Settings) -> "Engine":
    from goalward_temporal._engine import TemporalEngine

    return TemporalEngine(store, settings)
