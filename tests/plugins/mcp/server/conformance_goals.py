"""Goals under the names that the official conformance suite calls."""

import asyncio
import math
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from goalward import Agent, Context, WaitFor, action, goal

TASK_ONLY = ["failing_job", "test_tool_with_task"]


class UserName(BaseModel):
    name: str


class Nickname(BaseModel):
    name: str


class Colour(BaseModel):
    color: str


class Consent(BaseModel):
    ok: bool


class Account(BaseModel):
    username: str
    email: str


class Profile(BaseModel):
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


TITLED = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
Option = Literal["option1", "option2", "option3"]


class Choices(BaseModel):
    untitled_single: Option = Field(alias="untitledSingle")
    titled_single: str = Field(alias="titledSingle", json_schema_extra={"oneOf": TITLED})
    legacy_enum: Literal["opt1", "opt2", "opt3"] = Field(
        alias="legacyEnum", json_schema_extra={"enumNames": ["One", "Two", "Three"]}
    )
    untitled_multi: list[Option] = Field(alias="untitledMulti")
    titled_multi: list[str] = Field(
        alias="titledMulti", json_schema_extra={"items": {"anyOf": TITLED}}
    )


@action
def ask_choices() -> WaitFor[Choices]:
    return WaitFor.form(Choices, "Please choose")


@goal(export="test_elicitation_sep1330_enums")
def choose(choices: Choices) -> str:
    """Ask with every kind of choice."""
    return f"Elicitation completed: {choices}"


@goal(export=True)
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Take an argument that is mirrored in a header."""
    return region


@goal(export="test_simple_text")
def simple_text() -> str:
    """Say something."""
    return "This is a simple text response for testing."


@goal(export="test_error_handling")
def always_fail() -> str:
    """Fail at once."""
    raise RuntimeError("This tool intentionally returns an error for testing")


async def count(ctx: Context) -> str:
    """Report progress."""
    for done in (0, 50, 100):
        ctx.progress(f"{done}%")
        await asyncio.sleep(0.05)
    return "Counted."


@goal(export=True)
def greet(name: str) -> str:
    """Greet somebody."""
    return f"Hello, {name}!"


@goal(export=True)
async def slow_compute(seconds: float, label: str = "") -> str:
    """Take some time."""
    await asyncio.sleep(seconds)
    return f"Computed {label}."


@goal(export=True)
async def failing_job() -> str:
    """Fail after a while."""
    await asyncio.sleep(1)
    raise RuntimeError("The job failed.")


@goal(export=True)
async def protocol_error_job() -> float:
    """Give a number that JSON can't hold, which breaks the published output schema."""
    await asyncio.sleep(1)
    return math.inf


@goal(export=True, confirm="Delete {filename}?")
def confirm_delete(filename: str) -> str:
    """Delete nothing, once approved."""
    return f"Deleted {filename}."


@action
def ask_name() -> WaitFor[UserName]:
    return WaitFor.form(UserName, "What is your name?")


@action
def ask_nickname() -> WaitFor[Nickname]:
    return WaitFor.form(Nickname, "What are you called?")


@action
def ask_colour(user: UserName) -> WaitFor[Colour]:
    return WaitFor.form(Colour, f"What is your favourite colour, {user.name}?")


@action
def ask_consent() -> WaitFor[Consent]:
    return WaitFor.form(Consent, "Please confirm")


@action
def ask_account(message: str) -> WaitFor[Account]:
    return WaitFor.form(Account, message)


@action
def ask_profile() -> WaitFor[Profile]:
    return WaitFor.form(Profile, "Please review your profile")


@goal(export=True)
def multi_input(user: UserName, nickname: Nickname) -> str:
    """Ask two questions at once."""
    return f"{user.name} is {nickname.name}."


@goal(export="test_input_required_result_multi_round")
def favourite(user: UserName, colour: Colour) -> str:
    """Ask two questions in turn."""
    return f"{user.name} likes {colour.color}."


@goal(export="test_elicitation")
def sign_up(account: Account) -> str:
    """Ask for an account."""
    return f"User response: {account}"


@goal(export="test_elicitation_sep1034_defaults")
def review(profile: Profile) -> str:
    """Ask with defaults."""
    return f"Elicitation completed: {profile}"


def counting(name):
    async def counted(ctx: Context) -> str:
        return await count(ctx)

    return Agent(name, [goal(export=name)(counted)])


def welcoming(name):
    def welcome(user: UserName) -> str:
        return f"Hello, {user.name}!"

    return Agent(name, [ask_name, goal(export=name)(welcome)])


def consenting(name):
    def note(consent: Consent) -> str:
        return f"state-ok: {consent.ok}"

    return Agent(name, [ask_consent, goal(export=name)(note)])


AGENTS = [
    Agent("Plain", [simple_text, always_fail, greet, confirm_delete]),
    Agent("Slow", [slow_compute, failing_job, protocol_error_job]),
    Agent("Personal", [ask_name, ask_nickname, ask_colour, multi_input, favourite]),
    Agent("Accounts", [ask_account, sign_up, ask_profile, review]),
    Agent("Choosing", [ask_choices, choose, locate]),
    counting("test_tool_with_progress"),
    counting("test_logging_tool"),
    welcoming("test_input_required_result_elicitation"),
    welcoming("test_streaming_elicitation"),
    welcoming("test_tool_with_task"),
    consenting("test_input_required_result_request_state"),
    consenting("test_input_required_result_tampered_state"),
]
