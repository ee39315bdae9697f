"""Wrote runs.db, which stands for every store of format 2 and is therefore never written again.

python -m tests.core.store.format_2.write PATH
"""

import asyncio
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from goalward import Batch, Each, Platform, WaitFor, action, agent, goal

FAR_OFF = datetime(2100, 1, 1, tzinfo=UTC)
OPENS = datetime(2027, 3, 1, 9, tzinfo=ZoneInfo("Europe/Paris"))


@dataclass
class Hall:
    opens: datetime


@dataclass
class Guest:
    seat: int


@dataclass
class Seated:
    seat: int


@dataclass
class Deposit:
    euros: int


@dataclass
class Settled:
    reference: str


@agent(read_only=True)
class Seating:
    @goal
    def seat(self, guest: Guest) -> Seated | WaitFor[Seated]:
        seated = Seated(guest.seat)
        return WaitFor.time(FAR_OFF, seated) if guest.seat > 9 else seated


@agent(subagents=[Each(Seating, limit=2)])
class Banquet:
    def release(self, hall: Hall) -> None: ...

    @action(undo=release)
    def book(self) -> Hall:
        return Hall(OPENS)

    @action(confirm="Pay the deposit?", approver="finance")
    def pay(self, hall: Hall, batch: Batch[Seated]) -> Deposit:
        return Deposit(len(batch.results))

    @goal(read_only=True)
    def hear(self, deposit: Deposit) -> WaitFor[Settled]:
        return WaitFor.signal(Settled)


async def start_each(platform):
    """Runs that sleep in a batch, ask, listen, keep an early signal, and have been undone."""
    await platform.run(Banquet, [Guest(1), Guest(10)], id="sleeping", caller="acme")
    for id in ("asking", "listening", "signalled", "undone"):
        [question] = (await platform.run(Banquet, [Guest(1), Guest(2)], id=id)).questions
        if id in ("listening", "undone"):
            await platform.answer(question.id, id == "listening")
    await platform.signal("signalled", Settled("early"), key="first")


async def finish(platform, id):
    """Checks how one of those runs stands, and sees it to its end."""
    run = await platform.get(id)
    assert run.status == ("DECLINED" if id == "undone" else "WAITING")
    if id == "sleeping":
        assert ([wait.until for wait in run.waits], run.caller) == ([FAR_OFF], "acme")
        run = await platform.cancel(id)
    if id in ("sleeping", "undone"):
        assert run.undone == ["book"]
        return
    assert run.get(Hall).opens.tzinfo == OPENS.tzinfo
    await platform.signal(id, Settled("late"), key="first")
    for question in run.questions:
        assert question.approver == "finance"
        await platform.answer(question.id, True)
    run = await platform.wait(id)
    assert run.result == Settled("early" if id == "signalled" else "late")
    assert run.get(Deposit) == Deposit(2)


IDS = ("sleeping", "asking", "listening", "signalled", "undone")


async def write(store):
    async with Platform(agents=[Banquet], store=store) as platform:
        await start_each(platform)


if __name__ == "__main__":
    asyncio.run(write(sys.argv[1]))
