"""An assistant whose payments are lines in a file. As a program, it dies within a turn."""

import asyncio
import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from goalward import Agent, Context, Platform, action, goal, hookimpl
from goalward_chat import Assistant, Conversation, Pursue, Supply


class Payment(BaseModel):
    cents: int


class Checked(BaseModel):
    cents: int


@action(read_only=True)
async def check(payment: Payment, ctx: Context) -> Checked:
    """Check the amount."""
    ctx.progress("Counting\x1b[2J")
    await asyncio.sleep(float(os.environ.get("TILL_SECONDS", "0")))
    return Checked(cents=payment.cents)


@goal(confirm="Pay {checked.cents}?")
def pay(checked: Checked) -> str:
    """Make a payment."""
    with Path("paid.txt").open("a", encoding="utf-8") as file:
        file.write(f"{checked.cents}\n")
    return f"Paid {checked.cents}."


desk = Assistant("Desk", [Agent("Till", [check, pay])], asks=[Payment])

SCRIPT = [
    Pursue(goal="pay"),
    Supply(values={"Payment": {"cents": 5}}),
    Supply(values={"Payment": {"cents": 7}}),
    "yes",
]


async def play(plugins=()):
    async with Platform(agents=[desk], store="runs.db", plugins=plugins) as platform:
        talk = Conversation(platform, desk, "c")
        for number, message in enumerate(SCRIPT):
            await talk.send(message, key=f"m{number}")
        return await talk.history()


class Fuse:
    """Ends the process, with no cleaning up, after so many writes to the store."""

    def __init__(self, writes):
        self.left, self.is_in_a_write = writes, False

    @hookimpl
    def goalward_event(self, event):
        # A write's events are heard one after another, with no turn of the loop between them.
        self.left -= not self.is_in_a_write
        self.is_in_a_write = True
        asyncio.get_running_loop().call_soon(setattr, self, "is_in_a_write", False)
        if not self.left:
            os._exit(9)


async def send_many(name):
    async with Platform(agents=[desk], store="runs.db") as platform:
        for number in range(10):
            await Conversation(platform, desk, "c").send(f"{name} {number}")
            await Conversation(platform, desk, "c").send("both", key=f"shared {number}")


def die_everywhere():
    """For each write of the script, a folder with the store of a process that died after it."""
    with TemporaryDirectory() as folder, chdir(folder):
        asyncio.run(play())  # So that each fork has all its imports.
    for writes in range(1, 1000):
        Path(str(writes)).mkdir()
        if not (child := os.fork()):
            os.chdir(str(writes))
            asyncio.run(play([Fuse(writes)]))
            os._exit(0)
        if os.waitpid(child, 0)[1] == 0:
            return


if __name__ == "__main__":
    asyncio.run(send_many(sys.argv[1])) if sys.argv[1:] else die_everywhere()
