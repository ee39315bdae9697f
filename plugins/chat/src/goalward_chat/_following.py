"""Turns the events of a turn's requests into updates that a person may see."""

from collections.abc import Callable

from goalward import Event, Platform
from goalward_chat._offers import Performer
from goalward_chat._replies import Update
from goalward_chat._setup import Setup
from goalward_chat._turn.driving import FOLLOW

_ENDS = ("step_finished", "step_failed", "suspended")


class Follower:
    """A step is told of by its description, never by its name."""

    def __init__(self, setup: Setup, platform: Platform, tell: Callable[[Update], object]) -> None:
        self._setup, self._platform, self._tell = setup, platform, tell
        self._performers = {each.agent.name: each for each in setup.offers.performers.values()}
        self._seen: dict[str, int] = {}
        self._at_work: dict[str, str] = {}
        self._numbers: dict[tuple[str, str], str] = {}

    async def follow(self, turn: str) -> None:
        """Tell of each request that a turn's run says it is waiting for, until that run ends."""
        async for note in self._platform.events(turn):
            if note.kind == "progress" and note.data["text"].startswith(FOLLOW):
                id, _, after = note.data["text"].removeprefix(FOLLOW).rpartition(" after ")
                goals = (await self._platform.get(id)).events[0].data["goals"]
                async for event in self._platform.events(
                    id, max(int(after), self._seen.get(id, 0))
                ):
                    self._seen[id] = event.seq
                    self._hear(event, goals if event.run_id == id else [])
                for step in list(self._at_work):
                    self._tell(Update("step_ended", self._at_work.pop(step), step))

    def _hear(self, event: Event, goals: list[str]) -> None:
        data, performer = event.data, self._performers[event.path[0]]
        attempt = data.get("attempt") or data.get("scope", "")
        name = attempt.rpartition("#")[0]
        if not name or (len(event.path) == 1 and name in performer.asking_steps):
            return
        id = self._numbers.setdefault((event.run_id, attempt), str(len(self._numbers) + 1))

        # A guarded step starts by asking, and is at work only once it has been entered.
        is_start = event.kind == "step_started" and data.get("effect") != "guarded"
        if (is_start or event.kind == "step_entered") and id not in self._at_work:
            self._at_work[id] = self._description(performer, event, name)
            self._tell(Update("step_started", self._at_work[id], id))
        elif event.kind in _ENDS and id in self._at_work:
            self._tell(Update("step_ended", self._at_work.pop(id), id))
        elif event.kind == "progress":
            self._tell(Update("progress", data["text"], id))
        elif event.kind == "text_streamed" and name in goals:
            # What other steps stream is their own working, and so is that of a typed result.
            returns = performer.interface.outline.steps[name].returns
            if returns == ("str",):
                self._tell(Update("text", data["text"], id))

    def _description(self, performer: Performer, event: Event, step: str) -> str:
        own = performer.interface
        interface = own.subagents.get(event.path[-1]) if event.path[1:] else own
        described = interface.descriptions.get(step, "") if interface else ""
        return described.partition("\n")[0].rstrip(".") or self._setup.wording.working
