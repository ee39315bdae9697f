"""Runs as Temporal workflows. The SDK is slow to import, so it is imported only when it is used."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from goalward import Platform, Settings, hookimpl

if TYPE_CHECKING:
    from goalward.engines import Engine

__all__ = ["working"]


working = Platform.working


@hookimpl
def goalward_engines() -> dict[str, Callable[[str, Settings], "Engine"]]:
    """Offer the engine for `temporal://` stores."""
    return {"temporal": _open_engine}


def _open_engine(store: str, settings: Settings) -> "Engine":
    from goalward_temporal._engine import TemporalEngine

    return TemporalEngine(store, settings)
