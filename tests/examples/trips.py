"""Plays the trip example in real processes, and kills one at a given point.

python -m tests.examples.trips [KILLS] plays that many, and says how they ended.
"""

import asyncio
import os
import random
import signal
import sys
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.trip import Settled, Suppliers, Travel, Trip
from goalward import Platform, Status, Unavailable, hookimpl

REFUSALS = ("hotel", "dearer hotel", "car", "charge")
STORIES = [
    "all goes well",
    "the manager refuses",
    "the reply to the charge is lost",
    *(f"{what} is unavailable" for what in REFUSALS),
    *(f"{what} fails" for what in ("flight", "hotel", "car")),
    "an undo fails",
    *(f"cancelled at event {number}" for number in range(1, 34)),
]


class Ledger(Suppliers):
    """The suppliers' own books, in a file that knows nothing of the journal."""

    def __init__(self, path, story, fuse):
        self.path, self.story, self.fuse = path, story, fuse

    def book(self, what, trip, key):
        self._write(what, f"+{what}:{key}")
        return f"{what}:{key}"

    def release(self, reference):
        if self.story == "an undo fails" and "failed" not in self.lines:
            self._write("", "failed")
            raise OSError("the supplier is down")
        self._write("", f"-{reference}")

    def charge(self, euros):
        self._write("charge", "paid")
        if self.story == "the reply to the charge is lost":
            raise TimeoutError

    def _write(self, what, line):
        self.fuse()
        if self.story == f"{what} is unavailable" or self.story.startswith(f"dearer {what} "):
            raise Unavailable("there is none")
        if self.story == f"{what} fails":
            raise OSError("it is down")
        with self.path.open("a") as books:
            books.write(f"{line}\n")
        self.fuse()

    @property
    def lines(self):
        return self.path.read_text().splitlines() if self.path.exists() else []

    @property
    def standing(self):
        """The kinds of booking that are in effect, and how often the trip was paid for."""
        lines = self.lines
        held = {line[1:] for line in lines if line[0] == "+" and f"-{line[1:]}" not in lines}
        kinds = sorted(reference.partition(":")[0].removeprefix("dearer ") for reference in held)
        return kinds, lines.count("paid")


class Fuse:
    """Counts each stored event and each side of each effect, and kills the process at one."""

    def __init__(self, at):
        self.at, self.points, self.heard = at, count(1), asyncio.Event()

    def __call__(self):
        if next(self.points) == self.at:
            os.kill(os.getpid(), signal.SIGKILL)

    @hookimpl
    def goalward_event(self):
        self()
        self.heard.set()


async def play(folder, story, kill_at):
    """Take the trip as far as it goes, from wherever it stands. Gives the run."""
    fuse = Fuse(kill_at)
    provides = {Suppliers: lambda _: Ledger(folder / "ledger", story, fuse)}
    options = {"provides": provides, "plugins": [fuse], "settings": {"backoff": 0}}
    cancel_at = int(story.split()[-1]) if story.startswith("cancelled") else None
    async with Platform(agents=[Travel], store=folder / "runs.db", **options) as platform:
        for run in await platform.runs(Status.RUNNING):  # Its process has been killed.
            if cancel_at and len(run.events) >= cancel_at:
                await platform.cancel(run.id)
            await platform.wait(run.id)
        run = await platform.start(Travel, Trip(traveller="guest", city="Oslo"), id="trip")
        while True:
            has_ended = run.status not in (Status.RUNNING, Status.WAITING)
            if any(question.kind == "doubt" for question in run.questions):
                return run
            if cancel_at and len(run.events) >= cancel_at and not has_ended:
                await platform.cancel(run.id)
            elif "Still in effect" in run.explain() or "resume asks a person" in run.explain():
                await platform.resume(run.id)
            elif run.status is Status.RUNNING:
                await (fuse.heard.wait() if cancel_at else platform.wait(run.id))
            elif run.questions:
                agrees = story not in ("the manager refuses", "an undo fails")
                await platform.answer(run.questions[0].id, agrees, wait=False)
            elif run.waits:
                await platform.signal(run.id, Settled(reference="r"), key="bank", wait=False)
            else:
                return run
            fuse.heard.clear()
            run = await platform.get(run.id)


def in_a_process(folder, story, kill_at):
    """How the run stands, or `None` if its process was killed."""
    if not (child := os.fork()):
        try:
            run = asyncio.run(asyncio.wait_for(play(folder, story, kill_at), 60))
            is_in_doubt = bool(run.questions) or "Held, as pay may have" in run.explain()
            (folder / "end").write_text("in doubt" if is_in_doubt else run.status)
        except BaseException as error:
            (folder / "end").write_text(repr(error))
        finally:
            os._exit(0)
    return None if os.WIFSIGNALED(os.waitpid(child, 0)[1]) else (folder / "end").read_text()


def outcome(story, kill_at):
    """What the ledger shows at the end, which must be whole; and whether there was a kill."""
    with TemporaryDirectory() as name:
        first = in_a_process(folder := Path(name), story, kill_at)
        end = first or in_a_process(folder, story, None)
        booked, paid = Ledger(folder / "ledger", story, None).standing
    is_whole = booked == ["car", "flight", "hotel"]
    if is_whole and paid <= 1 and end == "in doubt":
        return "in doubt", first is None
    if is_whole and paid == 1 and end in ("COMPLETED", "CANCELLED"):
        return "booked and paid once", first is None
    assert (booked, paid) == ([], 0), (story, kill_at, end, booked, paid)
    assert end in ("FAILED", "STUCK", "DECLINED", "CANCELLED"), (story, kill_at, end)
    return "nothing booked or paid", first is None


def main(kills):
    """Each story is played without a kill, and then with kills at points in a seeded order."""
    cases = [(story, point) for story in STORIES for point in range(1, 60)]
    random.Random(0).shuffle(cases)
    ends, killed = Counter(outcome(story, None)[0] for story in STORIES), Counter()
    while cases and killed.total() < kills:
        end, was_killed = outcome(*cases.pop())
        killed[end] += was_killed
    print(f"{len(STORIES)} stories: {dict(sorted(ends.items()))}")
    print(f"{killed.total()} kills: {dict(sorted(killed.items()))}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
