"""What the client and the server both know of the protocol."""

from typing import Any

from pydantic import BaseModel

TASKS = "io.modelcontextprotocol/tasks"


def on_the_wire(message: BaseModel) -> dict[str, Any]:
    """A message of the SDK's as the JSON that is sent for it."""
    return message.model_dump(mode="json", by_alias=True, exclude_none=True)
