from functools import cache
from typing import get_args

import pytest
from pydantic import TypeAdapter

from goalward import Platform
from goalward._journal.payloads import Payload
from goalward._kernel.fold import Journal


@pytest.fixture
async def platform():
    async with Platform(settings={"backoff": 0}) as opened:
        yield opened


@cache
def adapters():
    return {get_args(k)[0]: TypeAdapter(data) for k, data in map(get_args, get_args(Payload))}


@pytest.fixture(autouse=True)
def every_event_fits_its_type(monkeypatch):
    written, write = [], Journal.write

    def noting(*arguments):
        written.append(event := write(*arguments))
        return event

    monkeypatch.setattr(Journal, "write", noting)
    yield
    for event in written:
        adapters()[event.kind].validate_python(event.data, strict=True, extra="forbid")
