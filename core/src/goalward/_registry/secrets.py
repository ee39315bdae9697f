"""What counts as a secret: the one definition that the journal, logs and plugins go by."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, SecretBytes, SecretStr
from pydantic_core import to_json

from goalward._declarations.instances import state_of

SHORTEST_SECRET = 8
_SHORTEST_BARE_KEY = 12
_OBJECTS_SEARCHED, _DEPTH_SEARCHED = 2000, 4

_SECRET_NAME = re.compile(
    r"(?:(?:api|access|secret|private|signing|encryption|account|master|license)_?key(?:_id|_base)?"
    r"|token|secret|passw(?:or)?d|passphrase|authorization|credentials?|cookie|signature"
    r"|(?:^|_)(?:pat|pass|auth|sig)|_pwd)(?:_?\d+)?$"
)
# The password of a URL or its token for a user name; a query's or connection string's parameters.
_IN_A_URL = re.compile(r"://(?:[^/@:\s]*:(?P<password>[^/\s]+)|(?P<user>[^/@:\s]+))@")
_PARAMETER = re.compile(r"(?:^|[?&; ])([\w-]+)=([^&;#\s]+)")
_WORD = re.compile(r"[A-Za-z][a-z]{0,14}|[A-Z]{1,15}")
_PLACEHOLDER_WORDS = frozenset(
    "a api change dummy empty goes here is key lm local me my needed no none not placeholder"  # noqa: SIM905
    " required set sk studio token unset unused used your".split()
)


class Secrets:
    """The secrets that are known, each with the name of its source. It knows its parent's too."""

    def __init__(self, parent: "Secrets | None" = None) -> None:
        self._parent = parent
        self._sources: dict[str, str] = {}
        self._as_json: dict[bytes, str] = {}
        self._watched: list[object] = []
        if parent is None:
            self.note(os.environ)

    def __bool__(self) -> bool:
        return bool(self._sources or self._parent)

    def note(self, options: object, name: str = "") -> None:
        """Learn the secrets in some settings, by their names and types."""
        self._learn(secrets_in(options, name))

    def note_held_by(self, holder: object) -> None:
        """Learn each `SecretStr` that an agent or a service has."""
        self._learn(_held_by(holder))

    def watch(self, holder: object) -> None:
        """Learn a service's secrets now and at each use, as it may fetch a token at any time."""
        if not any(holder is other for other in self._watched):
            self._watched.append(holder)
        self.note_held_by(holder)

    def source_in(self, json: bytes) -> str | None:
        """Where a secret in some JSON comes from, if there is one."""
        self._look_again()
        for secret, source in self._as_json.items():
            if secret in json:
                return source
        return None if self._parent is None else self._parent.source_in(json)

    def known(self) -> list[str]:
        """Every secret, the longest first. The environment is read again, as it may have grown."""
        if self._parent is None:
            self.note(os.environ)
        self._look_again()
        above = [] if self._parent is None else self._parent.known()
        return sorted({*self._sources, *above}, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """The text, without any secret."""
        return blanked(text, self.known())

    def _look_again(self) -> None:
        for holder in self._watched:
            self.note_held_by(holder)

    def _learn(self, found: Iterable[tuple[str, str]]) -> None:
        if new := {s: source for s, source in found if s not in self._sources and s.isprintable()}:
            # Other threads may be reading, so the tables are replaced and not changed.
            self._sources = self._sources | new
            self._as_json = self._as_json | {to_json(s)[1:-1]: source for s, source in new.items()}


def blanked(text: str, secrets: Iterable[str]) -> str:
    """The text, without some secrets."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    return text


def secrets_in(data: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each secret in some settings or variables, with the name that it is under."""
    if isinstance(data, SecretStr):
        yield from ((secret, name) for secret in _forms_of(data.get_secret_value()))
    elif isinstance(data, str) and len(data) >= SHORTEST_SECRET:
        yield from ((secret, name) for secret in _in_text(data, name.rpartition(".")[2]))
    elif isinstance(data, Mapping | BaseModel):
        for key, part in dict(data).items():
            yield from secrets_in(part, f"{name}.{key}".lstrip("."))
    elif isinstance(data, list | tuple):
        for part in data:
            yield from secrets_in(part, name)


def _in_text(text: str, name: str) -> Iterator[str]:
    plain = name.lower().replace("-", "_")
    is_path = text.startswith(("/", "~", "./")) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111
    # A name that only ends in "key" may be a database's, as SORT_KEY is.
    is_named = _SECRET_NAME.search(plain) or (plain.endswith("key") and _looks_random(text))
    if is_named and not is_path:
        yield from _forms_of(text)
    for url in _IN_A_URL.finditer(text) if "@" in text else ():
        if password := url["password"]:
            yield from {*_forms_of(password), *_forms_of(unquote(password))} or _whole(url[0])
        elif _looks_random(url["user"]):
            yield url["user"]
    for key, value in _PARAMETER.findall(text) if "=" in text and not is_named else ():
        yield from _in_text(value, key) if len(value) >= SHORTEST_SECRET else ()


def _whole(login: str) -> list[str]:
    """A short or ordinary password is a secret only as it stands in its URL."""
    return [login[3:-1] + "@"] if len(login) >= SHORTEST_SECRET else []


def _forms_of(secret: str) -> set[str]:
    """A header's token may be echoed without its scheme, and a key file's lines one by one."""
    forms = {secret.strip(), *secret.split()[-1:]}
    if "\n" in secret.strip():
        forms = {line.strip() for line in secret.splitlines() if _looks_random(line)}
    return {form for form in forms if len(form) >= SHORTEST_SECRET and not _is_placeholder(form)}


def _is_placeholder(text: str) -> bool:
    """An ordinary word, or a phrase such as `not-needed`, which a local server takes for a key."""
    words = re.split(r"[-_ ]+", text.lower().removeprefix("bearer "))
    return bool(_WORD.fullmatch(text)) or _PLACEHOLDER_WORDS.issuperset(words)


def _looks_random(text: str) -> bool:
    is_mixed = re.search(r"\d.*\d", text) and re.search("[A-Za-z]", text)
    return len(text) >= _SHORTEST_BARE_KEY and bool(is_mixed)


def _held_by(holder: object) -> Iterator[tuple[str, str]]:
    """It reads attributes as they are stored, so that none of the holder's code runs."""
    pending = deque([(holder, type(holder).__name__, 0), (vars(type(holder)), "", 1)])
    for _ in range(_OBJECTS_SEARCHED):
        if not pending:
            return
        value, name, depth = pending.popleft()
        if issubclass(type(value), SecretStr | SecretBytes):
            secret = value.get_secret_value()  # type: ignore[attr-defined]
            text = secret if isinstance(secret, str) else secret.decode(errors="replace")
            yield from ((form, name) for form in _forms_of(text))
        elif depth < _DEPTH_SEARCHED:
            parts = zip(range(_OBJECTS_SEARCHED - len(pending)), _parts(value), strict=False)
            pending += ((part, f"{name}.{key}".lstrip("."), depth + 1) for _, (key, part) in parts)


def _parts(value: Any) -> Iterable[tuple[object, object]]:
    cls = type(value)
    if issubclass(cls, str | bytes | int | float | type | ModuleType | FunctionType):
        return ()
    if cls in (dict, MappingProxyType):
        first = list(islice(value.items(), _OBJECTS_SEARCHED))
        return [(key if type(key) is str else "…", part) for key, part in first]
    if cls in (list, tuple):
        return enumerate(value[:_OBJECTS_SEARCHED])
    return state_of(value).items()
