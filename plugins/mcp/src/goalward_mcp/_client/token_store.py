"""Where people's tokens are kept: in a folder that only its owner can enter, and in no journal."""

import os
import shlex
import stat
import sys
from contextlib import suppress
from pathlib import Path

from mcp.client.oauth import FileOAuthStore, OAuthError, StoreKey
from platformdirs import user_state_path

_CURE = "Set token_folder under [mcp] to a folder of your own."


class BadTokenFolder(OAuthError):
    """Tokens can't be kept there, or not in private. The SDK passes on only its own errors."""


class TokenStore:
    """The SDK's file of tokens. Nothing is made until somebody signs in."""

    def __init__(self, folder: str | None) -> None:
        self._folder: Path | None = None
        # An account with no home folder can still use the servers that need no sign-in.
        with suppress(RuntimeError):
            given = Path(folder) if folder else user_state_path("goalward", False) / "tokens"
            self._folder = given.expanduser().absolute()

    async def get(self, key: StoreKey, /) -> str | None:
        """A stored value, or `None`."""
        # Unlike Path's, this doesn't raise for a home folder that we may not enter.
        is_there = self._folder and os.path.isdir(self._folder)  # noqa: ASYNC240, PTH112
        return await self._file().get(key) if is_there else None

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        """Store a value if the old one is as expected."""
        return await self._file().compare_and_set(key, expected, value, ttl)

    def _file(self) -> FileOAuthStore:
        if (folder := self._folder) is None:
            raise BadTokenFolder(f"there is no home folder to keep tokens in. {_CURE}")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.stat()
        except OSError as error:
            raise BadTokenFolder(f"{folder} can't hold tokens: {error.strerror}. {_CURE}") from None
        if sys.platform != "win32":
            if status.st_uid != os.geteuid():
                raise BadTokenFolder(f"the token folder {folder} is another user's. {_CURE}")
            if status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                command = shlex.join(["chmod", "700", str(folder)])
                raise BadTokenFolder(f"other users can get into the token folder. Run: {command}")
        # A key would have to be kept beside the file, where it would protect nothing.
        return FileOAuthStore(folder, encryption_key=None)
