"""What a message can mean."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field


class Pursue(BaseModel):
    """Ask for a goal, with any values that are known, as in `{"Login": {"email": "…"}}`."""

    command: Literal["pursue"] = "pursue"
    goal: str
    values: dict[str, Any] = {}


class Supply(BaseModel):
    """Give or correct some values."""

    command: Literal["supply"] = "supply"
    values: dict[str, Any]


class Decline(BaseModel):
    """Say no to the question that the last reply showed. With an id, only if it is that one."""

    command: Literal["decline"] = "decline"
    question: str | None = None


class Drop(BaseModel):
    """Give up the open request."""

    command: Literal["drop"] = "drop"


class Clarify(BaseModel):
    """Offer a choice among some goals or, with none, among all."""

    command: Literal["clarify"] = "clarify"
    goals: list[str] = []


class Say(BaseModel):
    """Reply to small talk. It is left out of a reply in which anything has happened."""

    command: Literal["say"] = "say"
    text: str


class Approve(BaseModel):
    """Say yes to the question that the last reply showed. With an id, only if it is that one."""

    command: Literal["approve"] = "approve"
    question: str | None = None


_Understood: TypeAlias = Pursue | Supply | Decline | Drop | Clarify | Say
Command: TypeAlias = Annotated[_Understood | Approve, Field(discriminator="command")]

MOST_COMMANDS = 16


class Understanding(BaseModel):
    """A model's reading of one message. It has no way to hold an `Approve`."""

    commands: list[Annotated[_Understood, Field(discriminator="command")]] = Field(
        max_length=MOST_COMMANDS
    )
