"""The table `[mcp.serve]`."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from goalward import Settings
from goalward.serving import Access


class Serving(Access):
    """How goals are served, and to whom."""

    table: ClassVar[str] = "mcp.serve"

    name: str = "goalward"
    port: int = Field(default=8000, ge=0, le=65535)
    remote_approvals: bool = True
    max_runs: int = Field(default=256, ge=1)
    task_after: float = Field(default=0.5, ge=0)
    task_only: list[str] = Field(default=[])


class _Section(BaseModel):
    """The other keys of `[mcp]` are the client's."""

    model_config = ConfigDict(defer_build=True)

    serve: Serving = Field(default_factory=Serving)


def read_serving(settings: Settings, **overrides: object) -> Serving:
    """The settings, with those overrides that are not `None`."""
    given = {name: value for name, value in overrides.items() if value is not None}
    return settings.section("mcp", _Section).serve.model_copy(update=given)
