"""Finds and parses `goalward.toml`."""

from pathlib import Path
from typing import Any

from goalward._declarations.errors import GoalwardError

_FILE = Path("goalward.toml")
# Windows hides the ending that its editors add. To pass one by would drop its budget unnoticed.
_MISNAMED = ("goalward.toml.txt", "goalward.toml.toml", "Goalward.toml")
_SYNTAX = (
    "Text goes in straight quotes, a Windows path in single ones, "
    "and only plain spaces around them."
)


def read_settings(path: Path | None) -> dict[str, Any]:
    """The tables of a file, by default of the working folder's, if it has one."""
    if path is None and not _FILE.exists():
        for name in (name for name in _MISNAMED if Path(name).exists()):
            raise GoalwardError(f"{name} is not read as settings. Rename it to {_FILE}.")
        return {}
    tables = parsed(path := path or _FILE, "settings", _SYNTAX)
    for prefix, within in (("goalward", tables), ("tool.goalward", tables.get("tool"))):
        if isinstance(within, dict) and "goalward" in within:
            raise GoalwardError(
                f"{path} has settings under [{prefix}], where they are not read. Put them at the "
                f"top level, with [budget] for [{prefix}.budget] and so on."
            )
    return tables


def parsed(path: Path, kind: str, cure: str) -> dict[str, Any]:
    """The tables of some `kind` of TOML file. `cure` is the advice if its syntax is wrong."""
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise GoalwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise GoalwardError(f"{path} is not valid TOML: {error}. {cure}") from None
    except OSError as error:
        raise GoalwardError(f"The {kind} file {path} can't be read: {error.strerror}.") from None
