"""Reads `--model` into roles."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from goalward._cli.output import say
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.family import descendants


def read_roles(models: list[str] | None, agents: Iterable[object]) -> dict[str, str]:
    """The roles that `--model` sets, with a warning for one that looks misspelt."""
    pairs = (
        m.split("=", 1) if "=" in m.partition(":")[0] else ("default", m) for m in models or ()
    )
    roles = {role: model for role, model in pairs}  # noqa: C416 - the pairs are of two types
    if roles.keys() - {"default"}:
        declared = _declared_roles(agents)
        # Code may ask for a role that no step declares, so only a near miss is suspect.
        for role in sorted(roles.keys() - declared):
            if near := get_close_matches(role.lower(), declared - roles.keys(), n=1):
                say(f"warning: no step declares the role {role}. Did you mean {near[0]}?")
    return roles


def _declared_roles(agents: Iterable[object]) -> set[str]:
    roles = {"default"}
    for root in agents:
        with suppress(DefinitionError):  # The command itself reports it, if it uses that agent.
            for agent in (root, *descendants(root)):
                roles.update(step.options.model for step in blueprint_of(agent).steps.values())
    return roles
