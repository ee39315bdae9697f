"""Reads turns from their runs."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from goalward import Event, NotFound, Platform, Question, Run, Status
from goalward_chat._memory import Memory, Message, Packed, Said
from goalward_chat._replies import Reply, Turn
from goalward_chat._wording import Wording


@dataclass
class StoredTurn:
    """A turn's run. One that didn't complete leaves the memory as it found it."""

    number: int
    run: Run[Any]

    @property
    def is_complete(self) -> bool:
        """Whether it has a reply."""
        return self.run.status is Status.COMPLETED

    @cached_property
    def memory(self) -> Memory:
        """What the next turn starts from."""
        stored = self._result["memory"] if self.is_complete else self._inputs["Packed"]
        return Packed.model_validate(stored).memory()

    @cached_property
    def message(self) -> Message:
        """What it was given to take."""
        return Message.model_validate(self._inputs["Message"])

    @property
    def at(self) -> datetime:
        """When it began."""
        return self._events[0].at

    @property
    def has_acted(self) -> bool:
        """Whether it got beyond understanding its message."""
        started = (event.data["step"] for event in self._events if event.kind == "step_started")
        return any(step != "understand" for step in started)

    def said(self, wording: Wording) -> Said:
        """Its reply."""
        if self.is_complete:
            return Said.model_validate(self._result["said"])
        return Said(text=wording.failed)

    @cached_property
    def _result(self) -> Any:
        return self.run.result_json

    @cached_property
    def _events(self) -> list[Event]:
        return self.run.events

    @cached_property
    def _inputs(self) -> dict[str, Any]:
        return {record["type"]: record["data"] for record in self._events[0].data["inputs"]}


class Replies:
    """Makes replies of what is stored, and fetches each of their runs once."""

    def __init__(self, platform: Platform, known: dict[str, Run[Any]] | None = None) -> None:
        self._platform, self._runs = platform, known or {}

    async def whole(self, said: Said) -> Reply:
        """A reply as the person gets it, with any news first."""
        text = "\n\n".join(filter(None, [said.news, said.text]))
        questions = list(map(_question, said.questions))
        runs = await self.runs([*said.news_runs, *said.runs])
        return Reply(text, said.needs, questions, runs, said.choices, said.ignored)

    async def turns(self, stored: StoredTurn, wording: Wording) -> list[Turn]:
        """A turn as the history has it, in which news is a turn of its own."""
        said, message, turns = stored.said(wording), stored.message, []
        if said.news:
            news = Reply(said.news, runs=await self.runs(said.news_runs))
            turns.append(Turn(None, news, ended_at(news.runs) or stored.at, run_id=stored.run.id))
        if said.text or message.text or said.commands:
            reply = await self.whole(said.model_copy(update={"news": "", "news_runs": []}))
            turns.append(
                Turn(message.text, reply, stored.at, said.commands, message.key, stored.run.id)
            )
        return turns

    async def runs(self, ids: list[str]) -> list[Run[Any]]:
        """Those of some runs that the store still has."""
        for id in (id for id in ids if id not in self._runs):
            with suppress(NotFound):
                self._runs[id] = await self._platform.get(id)
        return [self._runs[id] for id in dict.fromkeys(ids) if id in self._runs]


def ended_at(runs: list[Run[Any]]) -> datetime | None:
    """When the last of some runs stopped."""
    return max((run.events[-1].at for run in runs), default=None)


def _question(data: dict[str, Any]) -> Question:
    times: dict[str, Any] = {
        name: data[name] and datetime.fromisoformat(data[name])
        for name in ("asked_at", "expires_at")
    }
    return Question(**data | times)
