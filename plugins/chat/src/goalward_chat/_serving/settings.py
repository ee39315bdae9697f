"""The table `[chat]`."""

from typing import ClassVar

from pydantic import Field

from goalward import Settings
from goalward.serving import Access


class Serving(Access):
    """How conversations are served, and to whom. `max_turns` counts those under way at once."""

    table: ClassVar[str] = "chat"

    port: int = Field(default=8001, ge=0, le=65535)
    max_turns: int = Field(default=256, ge=1)


def read_serving(settings: Settings, **overrides: object) -> Serving:
    """The settings, with those overrides that are not `None`."""
    given = {name: value for name, value in overrides.items() if value is not None}
    return settings.section("chat", Serving).model_copy(update=given)
