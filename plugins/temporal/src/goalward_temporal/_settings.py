"""The `[temporal]` table, and the store's URL."""

from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator
from temporalio.service import TLSConfig

from goalward import GoalwardError

_DEFAULT_PORT = 7233


class TemporalSettings(BaseModel):
    """Times are in seconds."""

    model_config = ConfigDict(extra="forbid")

    task_queue: str = Field(default="goalward", pattern=r"^[A-Za-z0-9_.-]{1,100}$")
    api_key: SecretStr | None = None
    tls: bool | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    server_name: str | None = None
    patience: float = Field(default=30, gt=0)
    heartbeat_timeout: float = Field(default=10, ge=1)
    attempts: int = Field(default=5, ge=1)
    history_events: int = Field(default=4000, ge=50, le=4000)
    slots: int = Field(default=10_000, ge=2)
    grace: float = Field(default=20, ge=0)

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("cert_file and key_file go together")
        if self.tls is False and (self.ca_file or self.cert_file or self.server_name):
            raise ValueError("tls is false, so remove ca_file, cert_file, key_file and server_name")
        return self

    def tls_config(self) -> TLSConfig | bool:
        """An API key or a certificate turns TLS on, unless it is turned off."""
        if self.ca_file or self.cert_file or self.server_name:
            return TLSConfig(
                server_root_ca_cert=_read(self.ca_file),
                domain=self.server_name,
                client_cert=_read(self.cert_file),
                client_private_key=_read(self.key_file),
            )
        return self.api_key is not None if self.tls is None else self.tls


class Address(NamedTuple):
    """A server's `host:port`, and a namespace on it."""

    server: str
    namespace: str

    @classmethod
    def parse(cls, store: str) -> Self:
        """Read `temporal://host:7233/namespace`."""
        try:
            url = urlsplit(store)
            host, port, namespace = url.hostname, url.port, unquote(url.path.strip("/"))
            is_plain = not (url.query or url.fragment or "@" in url.netloc or "/" in namespace)
        except ValueError:
            host, is_plain = None, False
        if not (host and is_plain):
            raise GoalwardError(
                "A Temporal store is written temporal://host:7233/namespace, and nothing more. "
                "An API key and other options go under [temporal] in goalward.toml."
            )
        host = f"[{host}]" if ":" in host else host
        return cls(f"{host}:{port or _DEFAULT_PORT}", namespace or "default")


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise GoalwardError(f"{path}, under [temporal], can't be read: {error.strerror}.") from None
