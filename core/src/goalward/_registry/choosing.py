"""Reads `allow` and `disable` under `[plugins]` against what is installed."""

import re
from collections.abc import Iterable

from goalward._declarations.errors import GoalwardError
from goalward._registry.settings import PluginChoice


def is_admitted(choice: PluginChoice, name: str, distribution: str | None) -> bool:
    """Whether a plugin may be imported."""
    names = {_normal(name), _normal(distribution or "")}
    is_allowed = choice.allow is None or not names.isdisjoint(map(_normal, choice.allow))
    return is_allowed and names.isdisjoint(map(_normal, choice.disable))


def absent_names(choice: PluginChoice, installed: Iterable[str | None]) -> list[tuple[str, str]]:
    """Each setting, with each name in it that is no installed plugin's or distribution's."""
    known = {_normal(name) for name in installed if name}
    lists = {"allow": choice.allow or (), "disable": choice.disable}
    return [(key, n) for key, names in lists.items() for n in names if _normal(n) not in known]


def refuse_misspellings(choice: PluginChoice, installed: list[str | None]) -> None:
    """A name may be that of a plugin on another machine, unless it is one slip from one here."""
    for key, name in absent_names(choice, installed):
        for known in filter(None, installed):
            if _is_one_slip_apart(_normal(name), _normal(known)):
                raise GoalwardError(
                    f"{key} under [plugins] names {name}, which is not installed. "
                    f"Did you mean {known}? If not, take it out."
                )


def _is_one_slip_apart(written: str, known: str) -> bool:
    """By a letter too many, too few, changed or misplaced. Very short names are all that close."""
    return len(known) > 2 and not _shortenings(written).isdisjoint(_shortenings(known))


def _shortenings(name: str) -> set[str]:
    return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
