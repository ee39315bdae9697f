"""Agents for the server's tests. Run as a program, it serves them on the store that it is given."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.auth.middleware.auth_context import get_access_token
from pydantic import BaseModel, Field

from goalward import Context, WaitFor, action, agent, goal
from tests.plugins.mcp.server.serving import serving


class Address(BaseModel):
    street: str = Field(min_length=3)
    floor: int | None = None
    notes: list[str] = []


@agent
class Shop:
    @action
    def ask_address(self) -> WaitFor[Address]:
        return WaitFor.form(Address, "Where to?")

    @goal(export=True, confirm="Send {item} to {address.street}?")
    def ship(self, item: str, address: Address) -> str:
        """Send an item."""
        return " ".join([f"Sent {item} to {address.street}.", *address.notes])


@agent
class Office:
    @goal(export=True)
    async def wait_for(self, path: str, ctx: Context) -> int:
        """Wait until a file exists, and say which process saw it."""
        return await _await_file(path, ctx)

    @goal(export=True, at_most_once=True)
    async def pay_after(self, path: str, ctx: Context) -> int:
        return await _await_file(path, ctx)

    @goal(export=True, scopes=["audit"])
    async def who(self, ctx: Context) -> str:
        return f"{ctx.caller['subject']} {ctx.caller['scopes']} {get_access_token()}"


async def _await_file(path, ctx):
    ctx.progress("looking")
    while not await asyncio.to_thread(Path(path).exists):  # noqa: ASYNC110 - another process makes it
        await asyncio.sleep(0.01)
    return os.getpid()


async def main(store):
    async with serving(Shop, Office, store=store, task_after=0) as (url, _):
        print(url, flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
