import os
import re
import subprocess
import sys

import pytest

from examples import trip
from goalward import Platform, Status
from goalward.testing import Clock
from tests.conftest import REPOSITORY


async def test_a_full_hotel_and_a_silent_manager_do_not_stop_the_trip(capsys):
    async with Platform(provides=trip.provides, clock=(clock := Clock())) as platform:
        run = await platform.run(trip.Travel, trip.Trip(traveller="guest", city="Paris"))
        await platform.signal(run.id, trip.Settled(reference="early"))
        await clock.advance(days=2)
        [question] = await platform.questions(approver="director")
        run = await platform.answer(question.id, True)
    assert run.result == "The trip to Paris is booked, for 1300 euros."
    assert capsys.readouterr().err.count("Charged") == 1


async def test_a_refusal_releases_every_booking(capsys):
    async with Platform(provides=trip.provides) as platform:
        run = await platform.run(trip.Travel, trip.Trip(traveller="guest", city="Oslo"))
        run = await platform.decline(run.questions[0].id)
    assert (run.status, sorted(run.undone)) == (Status.DECLINED, ["car", "flight", "hotel"])
    assert capsys.readouterr().err.count("Released") == 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks, and sends SIGKILL")
def test_whatever_happens_the_ledger_ends_whole():
    command = [sys.executable, "-m", "tests.examples.trips", "40"]
    played = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert played.returncode == 0, played.stderr
    assert re.search(r"40 kills: .*booked and paid once.*nothing booked", played.stdout)
