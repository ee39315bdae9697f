"""What the model replies with, and the schema that it is asked through."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from goalward.planning import Step

_LONGEST_REASON = 200


class Assignment(BaseModel):
    """A step to start. A subagent that takes `UserInput` gets `brief` as that input."""

    model_config = ConfigDict(defer_build=True)

    name: str
    brief: str = ""


class Choice(BaseModel):
    """The steps to start together, and why."""

    model_config = ConfigDict(defer_build=True)

    steps: list[Assignment]
    reason: str = ""


def most_starts(step: Step) -> int:
    """How often one choice may name a step. Only a brief can tell two starts apart."""
    return step.runs_left if step.takes_brief else 1


def choice_among(candidates: Sequence[Step]) -> type[Choice]:
    """A `Choice` whose schema lists only these steps.

    It reads any name, as not every server enforces a schema, and a wrong one is to be corrected.
    """
    names, most = tuple(step.name for step in candidates), sum(map(most_starts, candidates))
    return _choice_type(names, most, any(step.takes_brief for step in candidates))


@lru_cache(maxsize=256)
def _choice_type(names: tuple[str, ...], most: int, has_briefs: bool) -> type[Choice]:
    class Offered(Choice):
        @classmethod
        def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
            brief = {"brief": {"type": "string"}} if has_briefs else {}
            assignment = _object(name={"type": "string", "enum": list(names)}, **brief)
            steps = {"type": "array", "items": assignment, "minItems": 1, "maxItems": most}
            reason = {"type": "string", "maxLength": _LONGEST_REASON}
            heading = {"title": "Choice", "description": Choice.__doc__}
            return heading | _object(steps=steps, reason=reason)

    return Offered


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
