"""Chooses and names the tools that a group offers."""

import asyncio
from collections import Counter
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, SchemaError  # type: ignore[import-untyped]
from jsonschema.exceptions import best_match  # type: ignore[import-untyped]
from jsonschema.validators import validator_for  # type: ignore[import-untyped]
from mcp_types import Tool
from referencing import Registry
from referencing.exceptions import Unresolvable

from goalward import Context, GoalwardError, tool
from goalward_mcp._client.calls import Call
from goalward_mcp._client.config import GroupConfig, Selection
from goalward_mcp._client.connection import Connection, McpError
from goalward_mcp._client.listing import ToolList


class _Offer(NamedTuple):
    connection: Connection
    listed: Tool
    confirm: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.connection.server.name}_{self.listed.name}"

    def matches(self, patterns: list[str]) -> bool:
        names = self.listed.name, self.full_name
        return any(name == p or fnmatchcase(name, p) for name in names for p in patterns)


class Catalogue:
    """The tools of one group, which follow the lists of its servers."""

    def __init__(self, group: GroupConfig, lists: list[ToolList]) -> None:
        self._group, self._lists = group, lists
        self._listings: dict[Connection, list[Tool]] = {}
        self._tools: list[object] = []

    async def tools(self) -> list[object]:
        """The tools as they are now. They are made anew only when a list has changed."""
        found = await asyncio.gather(*(each.read() for each in self._lists), return_exceptions=True)
        listings = {}
        for each, listing in zip(self._lists, found, strict=True):
            if isinstance(listing, BaseException):
                raise listing
            listings[each.connection] = listing
        if listings != self._listings:
            self._tools, self._listings = _tools_of(self._group, listings), listings
        return self._tools


def _tools_of(group: GroupConfig, listings: dict[Connection, list[Tool]]) -> list[object]:
    """Those that share a name get their server's in front."""
    offers: list[_Offer] = []
    for connection, listing in listings.items():
        server, own = connection.server, [_Offer(connection, listed) for listed in listing]
        offers += _selected(own, server.config, f"the MCP server {server.name}")
    offers = _selected(offers, group, "the group")
    counts = Counter(offer.listed.name for offer in offers)
    names = [o.listed.name if counts[o.listed.name] == 1 else o.full_name for o in offers]
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise GoalwardError(f"Two tools would be named {name}. Rename a server, or use allow.")
    return [_as_tool(name, offer) for name, offer in zip(names, offers, strict=True)]


def _selected(offers: list[_Offer], selection: Selection, owner: str) -> list[_Offer]:
    # A misspelt name in `confirm` would otherwise leave a tool unguarded.
    for option, patterns in (("allow", selection.allow or []), ("confirm", selection.confirm)):
        for pattern in patterns:
            if not any(offer.matches([pattern]) for offer in offers):
                known = ", ".join(offer.listed.name for offer in offers) or "none"
                raise GoalwardError(
                    f"{option} names {pattern}, but {owner} has no such tool. It has: {known}."
                )
    return [
        offer._replace(confirm=offer.confirm or offer.matches(selection.confirm))
        for offer in offers
        if selection.allow is None or offer.matches(selection.allow)
    ]


def _as_tool(name: str, offer: _Offer) -> object:
    listed, server = offer.listed, offer.connection.server
    schema = server.without_secrets(listed.input_schema)

    @tool(
        name=name,
        description=server.without_secrets(listed.description or listed.title or ""),
        schema=schema,
        confirm=offer.confirm,
        max_chars=server.config.max_chars,
    )
    async def call(ctx: Context | None, /, **arguments: Any) -> Any:
        _check(name, listed.input_schema, arguments)
        return await Call(offer.connection, listed.name, arguments, ctx).result()

    return call


def _check(name: str, schema: dict[str, Any], arguments: dict[str, Any]) -> None:
    """Where a schema can't be applied, the server is the judge. No reference is ever fetched."""
    with suppress(SchemaError, Unresolvable, RecursionError):
        kind = validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        if problem := best_match(kind(schema, registry=Registry()).iter_errors(arguments)):
            where = "".join(f"{part}: " for part in problem.absolute_path)
            raise McpError(f"The arguments of {name} are not valid: {where}{problem.message:.500}")
