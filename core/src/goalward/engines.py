"""What an engine for a `store` URL is written against."""

from goalward._engine.remote.interface import Engine, Job, Refused
from goalward._engine.remote.keeper import Keeper
from goalward._platform.workers import Worker
from goalward._stores.protocol import Selection, Summary

__all__ = ["Engine", "Job", "Keeper", "Refused", "Selection", "Summary", "Worker"]
