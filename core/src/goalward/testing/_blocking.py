"""Lets a plain assertion do async work, whether or not its test is async."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")


def to_completion(work: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine on an event loop and a thread of its own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
