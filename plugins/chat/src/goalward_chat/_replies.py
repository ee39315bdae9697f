"""What a conversation gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from goalward import Question, Run


@dataclass(frozen=True)
class Reply:
    """`text` is for the person. The rest is for a program that shows it.

    `needs` names the types that are asked for, and `questions` has the one that a yes approves.
    `choices` has the goals that `text` offers by number. `runs` are the requests that it is about,
    as they stand now. `ignored` says what commands were not allowed to do.
    """

    text: str
    needs: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    runs: list[Run[Any]] = field(default_factory=list, compare=False)
    choices: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Turn:
    """A message and its reply, or with no `message` and no `commands`, an outcome that came later.

    `commands` are what the message was taken to mean, as JSON. `run_id` is the turn's own run.
    """

    message: str | None
    reply: Reply
    at: datetime
    commands: list[dict[str, Any]] = field(default_factory=list)
    key: str | None = None
    run_id: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Update:
    """News of a request at work. `id` tells apart the steps that it may be about.

    A step's `text` is its description. That of the kind "text" is the next piece of a result.
    """

    kind: Literal["step_started", "step_ended", "progress", "text"]
    text: str
    id: str
