"""Calls the bank with mcp 1.x: bank_client.py ORDER (URL | COMMAND...)."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


def transport(where, *arguments):
    if not where.startswith("http://"):
        return stdio_client(StdioServerParameters(command=where, args=list(arguments)))
    return sse_client(where) if where.endswith("/sse") else streamable_http_client(where)


async def main(order, *server):
    asked = []

    async def approve(_context, params):
        asked.append(params.message)
        fields = params.requestedSchema["properties"]
        return ElicitResult(action="accept", content=dict.fromkeys(fields, True))

    async with (
        transport(*server) as (read, write, *_),
        ClientSession(read, write, elicitation_callback=approve) as session,
    ):
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        receipt = await session.call_tool("transfer", json.loads(order))
        balance = await session.call_tool("tell_balance", {"content": "savings"})
    results = {"receipt": receipt.structuredContent, "balance": balance.structuredContent}
    print(json.dumps({"tools": tools, "asked": asked, **results}))


asyncio.run(main(*sys.argv[1:]))
