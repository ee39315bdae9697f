"""Reads and writes the file of measured costs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from goalward._declarations.codec import describe
from goalward._declarations.errors import GoalwardError
from goalward._journal.payloads import Costs, StepCosts
from goalward._registry.settings_file import parsed

_HEADING = """\
# Measured by `goalward tune`, and loaded by the setting `costs`.
# `cost` is the mean for one run of a step, and `rates` is how often it had each outcome.
"""
_ROUNDING = 0.02


class _Step(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    runs: int = Field(ge=1)
    cost: float = Field(ge=0)
    rates: dict[str, Annotated[float, Field(ge=0, le=1)]]

    @field_validator("rates")
    @classmethod
    def _add_up(cls, rates: dict[str, float]) -> dict[str, float]:
        if abs(sum(rates.values()) - 1) > _ROUNDING:
            raise ValueError(f"they add up to {sum(rates.values()):g}, and not to 1")
        return rates


class _Agent(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    unit: Literal["usd", "seconds"]
    steps: dict[str, _Step] = {}


def read_costs(path: Path) -> dict[str, Costs]:
    """The costs in a file, by agent."""
    cure = "Correct it, or delete it and run `goalward tune`."
    if not path.exists():
        raise GoalwardError(
            f"The costs file {path} doesn't exist. Write it with `goalward tune`, or correct the "
            "setting `costs`."
        )
    found = {}
    for agent, table in parsed(
        path, "costs", f"Check its braces, and that decimals have a point. {cure}"
    ).items():
        try:
            read = _Agent.model_validate(table)
        except ValidationError as error:
            raise GoalwardError(
                f"The costs of {agent} in {path} are not valid: {describe(error)}. {cure}"
            ) from None
        steps = {
            n: StepCosts(runs=s.runs, cost=s.cost, rates=s.rates) for n, s in read.steps.items()
        }
        found[agent] = Costs(unit=read.unit, steps=steps)
    return found


def costs_text(costs: Mapping[str, Costs], kept: Mapping[str, Mapping[str, str]]) -> str:
    """The file for some agents. `kept` says, by agent and step, why a step is not in it."""
    lines = [_HEADING]
    for agent, table in costs.items():
        lines += (f"[{_key(agent)}]", f'unit = "{table["unit"]}"', "", f"[{_key(agent)}.steps]")
        for name, step in table["steps"].items():
            rates = ", ".join(
                f"{_key(outcome)} = {rate}" for outcome, rate in step["rates"].items()
            )
            fields = f"runs = {step['runs']}, cost = {step['cost']}, rates = {{ {rates} }}"
            lines.append(f"{_key(name)} = {{ {fields} }}")
        notes = kept.get(agent, {}).items()
        lines += (*(f"# {_key(name)} keeps its declared place: {why}." for name, why in notes), "")
    return "\n".join(lines)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)
