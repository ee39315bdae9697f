"""Reads a `.mcp.json`, as other MCP hosts write it."""

import json
import re
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from goalward import GoalwardError
from goalward_mcp._client.config import OAuthConfig

_TABLES = ("mcpServers", "servers")
_ALIASES = {"transport": "type", "serverUrl": "url", "httpUrl": "url"}
# Hosts add keys of their own, and disagree about some, such as the unit of `timeout`.
_SHARED = {"type", "command", "args", "env", "cwd", "url", "headers", "disabled", "description"}
# To ignore these would offer, or leave unguarded, a tool that was meant not to be.
_GUARDS = {"allow", "confirm"}
_TOOL_FILTERS = {"disabledTools", "excludeTools", "includeTools"}
# A server can't work as it was meant to without these, so they are kept, and then refused.
_UNSUPPORTED = {"envFile", "headersHelper", "arguments", "environment"}
# Hosts' words for OAuth, and ours. Their other keys stand in for discovery, which we always do.
_OAUTH = {"clientId": "client_id", "clientSecret": "client_secret", "redirectUri": "redirect_uri"}


def read_servers(path: Path) -> dict[str, Any]:
    """The file's entries by name, with only the keys that mean the same to every host."""
    document = _parsed(path)
    tables = _tables_in(document) if isinstance(document, dict) else []
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise GoalwardError(
            f'{path} has no object "mcpServers" or "servers" at its top level, and no server with '
            'a "command" or "url".'
        )
    entries = _without_repeats([pair for table in tables for pair in table.items()], path)
    if "" in entries:
        raise GoalwardError(f"{path} has a server whose name is empty. Name it.")
    return {name: _shared_part(entry) for name, entry in entries.items() if not _is_comment(name)}


def _tables_in(document: dict[str, Any]) -> list[Any]:
    """The objects that hold servers. A plugin's file often has them at its top level."""
    if named := [document[k] for k in _TABLES if k in document and not _is_server(document[k])]:
        return named
    objects = {name: entry for name, entry in document.items() if isinstance(entry, dict)}
    return [objects] if not document or any(map(_is_server, objects.values())) else []


def _is_server(entry: object) -> bool:
    given = entry.items() if isinstance(entry, dict) else ()
    return any(_ALIASES.get(k, k) in ("command", "url") and isinstance(v, str) for k, v in given)


def _parsed(path: Path) -> Any:
    try:
        text = _as_plain_json(path.read_text("utf-8-sig"))
        if not text.strip():
            return {}
        return json.loads(text, object_pairs_hook=lambda pairs: _without_repeats(pairs, path))
    except UnicodeDecodeError:
        raise GoalwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise GoalwardError(f"{path} can't be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise GoalwardError(
            f"{path} is not valid JSON: {error}. Text goes in straight double quotes, "
            "a backslash is written twice, and the file is saved as UTF-8."
        ) from None


def _as_plain_json(text: str) -> str:
    """Blank out comments and trailing commas, so that errors keep their line and column."""
    from pygments.lexers.data import JsonLexer  # type: ignore[import-untyped]
    from pygments.token import Comment, Punctuation  # type: ignore[import-untyped]

    parts: list[str] = []
    comma = None
    for _, kind, token in JsonLexer().get_tokens_unprocessed(f"{text}\n"):
        if kind in Comment:
            parts.append(re.sub(".", " ", token))
            continue
        for part in token if kind in Punctuation else [token]:
            if comma is not None and part in ("]", "}"):
                parts[comma] = " "
            if part.strip():
                comma = len(parts) if part == "," else None
            parts.append(part)
    return "".join(parts)


def _without_repeats(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1 and not _is_comment(key):
            raise GoalwardError(f'{path} has "{key}" twice. Remove or rename one.')
    return dict(pairs)


def _is_comment(key: str) -> bool:
    return key.startswith("//")


def _shared_part(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    named: dict[Any, Any] = {
        _ALIASES.get(key, key): value for key, value in entry.items() if value is not None
    }
    if named.get("enabled") is False:
        named["disabled"] = True
    kept = {key: value for key, value in named.items() if _is_kept(key, value)}
    headers = named["headers"] if isinstance(named.get("headers"), dict) else {}
    may_sign_in = "url" in named and "authorization" not in map(str.lower, headers)
    if may_sign_in and isinstance(named.get("oauth"), dict):
        kept["oauth"] = _oauth_part(named["oauth"])
    return kept


def _oauth_part(oauth: dict[str, Any]) -> dict[str, Any]:
    named = {_OAUTH.get(key, key): value for key, value in oauth.items()}
    if port := named.get("callbackPort"):
        named.setdefault("redirect_uri", f"http://localhost:{port}/callback")
    return {key: value for key, value in named.items() if key in OAuthConfig.model_fields}


def _is_kept(key: str, value: object) -> bool:
    """A key that is nearly a known one is kept too, so that it is refused by name."""
    if key in _TOOL_FILTERS:
        return bool(value)
    plain = key.strip().lower()
    # A mark in front, as in "_args", is how a key is commented out.
    is_near = plain[:1].isalpha() and get_close_matches(plain, _SHARED | _GUARDS, cutoff=0.85)
    return key in _UNSUPPORTED or bool(is_near)
