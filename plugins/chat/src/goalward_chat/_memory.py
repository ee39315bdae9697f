"""What goes into a turn's run and comes out of it. This is the stored format: only add to it."""

from typing import Any, Self

from pydantic import BaseModel, Field


class Held(BaseModel):
    """A kept or given value, as a record of an `agent`. Each new `version` has a higher number."""

    agent: str
    record: dict[str, Any]
    version: int = 0


class Draft(BaseModel):
    """What a person has said of one value, and the fields that it is `missing`."""

    fields: dict[str, Any] = Field(default_factory=dict)
    missing: list[str] = Field(default_factory=list)
    is_sent: bool = False
    sent: dict[str, Any] | None = None
    """The fields that the run last got."""


class Request(BaseModel):
    """A run that a person has asked for, whose events have been read up to `seen`.

    One that `serves` another request only makes a kept value for it, and has that type as `goal`.
    """

    id: str
    agent: str
    goal: str
    title: str
    drafts: dict[str, Draft] = Field(default_factory=dict)
    versions: dict[str, int] = Field(default_factory=dict)
    """The version of each held value that its run has."""
    forms: list[str] = Field(default_factory=list)
    """The types that steps have asked for with forms of their own."""
    seen: int = 0
    serves: str | None = None
    is_early: bool = False
    """Whether the request that it serves is only waiting, and has not come to a dead end."""
    sought: list[str] = Field(default_factory=list)
    """The kept types that another request has been started for."""


class Memory(BaseModel):
    """All that one turn passes to the next. Its size doesn't grow with the conversation."""

    open: list[Request] = Field(default_factory=list)
    """The open request, and then those that are set aside."""
    waiting: list[Request] = Field(default_factory=list)
    """Those that wait for staff, a time or a signal."""
    stuck: Request | None = None
    """The last request, if it came to a dead end that a correction may cure."""
    held: dict[str, Held] = Field(default_factory=dict)
    given: dict[str, Any] = Field(default_factory=dict)
    """The records that the application last gave, to tell a new one from a repeat."""
    early: dict[str, Draft] = Field(default_factory=dict)
    """Values that came before any request for them."""
    window: list[list[str]] = Field(default_factory=list)
    shown: str | None = None
    """The id of the question that the last reply showed."""
    sight: str | None = None
    """A digest of that question and of the values that were shown with it."""
    needs: list[str] = Field(default_factory=list)
    choices: list[str] = Field(default_factory=list)
    menu: list[str] = Field(default_factory=list)
    """The latest choices, however long ago they were offered."""
    typing: list[str] = Field(default_factory=list)
    """The type and the one field that the last reply asked for, if it asked for just one."""
    is_plain: bool = False
    """Whether the last reply asked in the way that needs no model."""


class Message(BaseModel):
    """What a turn is to take. Its sender `sees` a memory's `sight`, and if remote has `scopes`."""

    conversation: str
    number: int
    token: str
    text: str | None = None
    key: str | None = None
    sees: str | None = None
    scopes: list[str] | None = None
    given: dict[str, Held] = Field(default_factory=dict)
    is_followed: bool = False


class Meaning(BaseModel):
    """A message's commands, and their `source`: "sender", "words", "model", or "fault" if none."""

    commands: list[dict[str, Any]]
    source: str


class Said(BaseModel):
    """A reply as it is stored. `news` has the outcomes that came since the turn before."""

    text: str = ""
    news: str = ""
    needs: list[str] = Field(default_factory=list)
    questions: list[dict[str, Any]] = Field(default_factory=list)
    runs: list[str] = Field(default_factory=list)
    news_runs: list[str] = Field(default_factory=list)
    choices: list[str] = Field(default_factory=list)
    ignored: list[str] = Field(default_factory=list)
    commands: list[dict[str, Any]] = Field(default_factory=list)


class Packed(BaseModel):
    """A `Memory` as JSON text. As a nested value, checking that it is kept exactly slows a turn."""

    text: str

    @classmethod
    def of(cls, memory: Memory) -> Self:
        """Pack a memory."""
        return cls(text=memory.model_dump_json(exclude_defaults=True))

    def memory(self) -> Memory:
        """Unpack it."""
        return Memory.model_validate_json(self.text)


class Outcome(BaseModel):
    """The result of a turn's run."""

    said: Said
    memory: Packed

    @classmethod
    def of(cls, said: Said, memory: Memory) -> Self:
        """With every field set, there is nothing to note beside the JSON."""
        return cls(said=Said(**dict(said)), memory=Packed.of(memory))


class UsedKey(BaseModel):
    """The turn that took a message with some key."""

    number: int
