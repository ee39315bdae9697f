"""Agents that sleep, and then leave a note."""

import os
from pathlib import Path

from pydantic import BaseModel

from goalward import WaitFor, action, agent, goal


class Job(BaseModel):
    folder: str
    name: str


class Awake(BaseModel): ...


@agent
class Nap:
    @action
    def sleep(self, job: Job) -> WaitFor[Awake]:
        return WaitFor.time(0.5, Awake())

    @goal
    def note(self, job: Job, awake: Awake) -> str:
        with Path(job.folder, "notes").open("a") as notes:
            notes.write(f"{job.name}\n")
        return job.name


class Bomb(Nap):
    @goal
    def note(self, job: Job, awake: Awake) -> str:
        super().note(job, awake)
        os._exit(9)
