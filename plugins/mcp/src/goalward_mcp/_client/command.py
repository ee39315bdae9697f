"""`goalward tools`."""

import asyncio
from collections.abc import Iterator
from textwrap import indent, shorten
from typing import Annotated, Any

import typer

from goalward import Agent, NotFound, Platform, goal
from goalward.commands import Json, command, reach

app = typer.Typer(add_completion=False, rich_markup_mode=None)

_PROBE = "goalward_tools_probe"


@app.command()
def tools(
    group: Annotated[
        str | None, typer.Argument(metavar="[GROUP]", help="One group, with its tools' arguments.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the tools of each tool group, or why the group is unavailable."""
    with command(as_json) as output:
        plugins = Platform().plugins
        names = sorted({name for each in plugins for name in each.offers.get("tool group", ())})
        faults = [f"The plugin {p.name} failed to load: {p.error}" for p in plugins if p.error]
        if group is not None and group not in names:
            known = f"The groups are: {', '.join(names) or 'none'}."
            raise NotFound(" ".join([f"There is no tool group {group}.", known, *faults]))
        found = asyncio.run(_listings(names if group is None else [group]))
        lines = [line for each in found for line in _lines(each, in_full=group is not None)]
        none = "There are no tool groups. Add a server under [mcp.servers], or a .mcp.json."
        output.result("\n".join([*(lines or [none]), *faults]), {"groups": found})
        if group is not None and found[0]["unavailable"]:
            raise typer.Exit(1)


async def _listings(names: list[str]) -> list[dict[str, Any]]:
    return await asyncio.gather(*map(_listing, names))


async def _listing(name: str) -> dict[str, Any]:
    """A group's tools are the reach of a goal that has only that group."""

    @goal(export=_PROBE, tool_groups=[name])
    def probe() -> str:
        return name

    async with Platform(agents=[Agent(_PROBE, [probe])]) as platform:
        [found] = [each for each in await reach(platform) if each.name == _PROBE]
    prefix = f"tool {name}/"
    listed = [
        {"name": label.removeprefix(prefix), **details}
        for label, details in found.parts.items()
        if label.startswith(prefix)
    ]
    reasons = [why.removeprefix(f"the tool group {name} is unavailable: ") for why in found.unseen]
    if found.parts[f"tool group {name}"].get("undefined"):
        reasons.append("Several plugins offer it. See `goalward plugins`.")
    return {"name": name, "tools": listed, "unavailable": " ".join(reasons) or None}


def _lines(group: dict[str, Any], *, in_full: bool) -> Iterator[str]:
    if group["unavailable"]:
        yield f"{group['name']}: unavailable"
        yield indent(group["unavailable"], "  ")
        return
    count = len(group["tools"])
    yield f"{group['name']}: {count} tool{'s' * (count != 1)}"
    for tool in group["tools"]:
        required = tool["schema"].get("required", ())
        fields = (f"{f}{'?' * (f not in required)}" for f in tool["schema"].get("properties", ()))
        arguments = f"({', '.join(fields)})" if in_full else ""
        about = shorten(tool["description"], 400 if in_full else 70, placeholder=" …")
        approval = " [needs approval]" * tool["confirm"]
        yield f"  {tool['name']}{arguments}{approval}  {about}".rstrip()
