"""What a run has done is undone when it is abandoned, and never when it is needed."""

import asyncio

import pytest

from goalward import (
    Agent,
    Context,
    DefinitionError,
    Provided,
    Retry,
    RunSubagent,
    Status,
    Subagent,
    Unavailable,
    WaitFor,
    action,
    agent,
    goal,
)
from tests.core.kit import aim, function, models, raises, step
from tests.core.store.processes import until

Trip, Flight, Hotel, Inn, Car, Paid, Done, SoldOut = models(
    "Trip Flight Hotel Inn Car Paid Done SoldOut"
)
BOOKED, UNDONE = ["+flight", "+hotel"], ["+flight", "+hotel", "-hotel", "-flight"]


class World(list):
    """What has happened outside: `+x` for a booking, and `-x` for its undo."""

    def __init__(self):
        self.faults = {}

    def note(self, what, result=None):
        if faults := self.faults.get(what):
            raise faults.pop(0)
        self.append(what)
        return result

    def booking(self, name, needs, made, **options):
        undo = function(f"cancel_{name}", [made], None, lambda _: self.note(f"-{name}"))
        book = lambda *given: self.note(f"+{name}", made(n=given[0].n))  # noqa: E731
        return step(name, needs, made, book, undo=undo, **options)

    @property
    def bookings(self):
        return [self.booking("flight", [Trip], Flight), self.booking("hotel", [Flight], Hotel)]

    def ending(self, name="end", needs=(Hotel,), **options):
        return aim(name, list(needs), Done, lambda *_: self.note(name, Done()), **options)

    def payment(self, **options):
        pay = lambda _: self.note("pay", Paid())  # noqa: E731
        return step("pay", [Hotel], Paid, pay, at_most_once=True, **options)


@pytest.fixture
def world():
    return World()


async def test_a_run_that_completes_undoes_nothing(platform, world):
    run = await platform.run(Agent("a", [*world.bookings, world.ending()]), Trip())
    assert (run.result, run.undone, world) == (Done(), [], [*BOOKED, "end"])


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility", "sequence", "parallel"])
@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(), "FAILED"), (Unavailable("off"), "STUCK")]
)
async def test_a_run_that_ends_badly_is_undone_and_may_be_resumed(
    platform, world, planner, fault, status
):
    world.faults["end"] = [fault]
    steps = [*world.bookings, world.ending(value=1)]
    run = await platform.run(Agent("a", steps, planner=planner), Trip())
    assert (run.status, run.undone, world) == (status, ["hotel", "flight"], UNDONE)
    assert "Undone: hotel and flight." in run.explain()
    assert run.get(Flight) is None
    assert ((await platform.resume(run.id)).result, world) == (Done(), [*UNDONE, *BOOKED, "end"])


async def test_an_undone_step_runs_again_under_a_new_key(platform):
    keys = []

    def release(flight: Flight, ctx: Context) -> None:
        keys.append(ctx.key)

    @action(undo=release)
    def book(trip: Trip, ctx: Context) -> Flight:
        keys.append(ctx.key)
        return Flight()

    run = await platform.run(
        Agent("a", [book, aim("end", [Flight], Done, raises(OSError()))]), Trip()
    )
    await platform.resume(run.id)
    assert len(set(keys)) == len(keys) == 4


@pytest.mark.parametrize("how", ["decline", "cancel"])
async def test_a_pause_holds_and_a_refusal_or_a_cancellation_undoes(platform, world, how):
    run = await platform.run(Agent("a", [*world.bookings, world.ending(confirm="Go?")]), Trip())
    assert (world, run.undone) == (BOOKED, [])
    assert "Held meanwhile: flight and hotel." in run.explain()
    run = await (
        platform.cancel(run.id) if how == "cancel" else platform.decline(run.questions[0].id)
    )
    assert (run.status, world) == ("CANCELLED" if how == "cancel" else "DECLINED", UNDONE)


@pytest.mark.parametrize("planner", ["goap", "hybrid"])
async def test_an_abandoned_result_is_undone_before_its_replacement_starts(
    platform, world, planner
):
    steps = [
        *world.bookings,
        world.booking("car", [Hotel], Car),
        step("check_in", [Car, Flight], Paid | None, lambda *_: None),
        world.booking("inn", [Flight], Inn, cost=5),
        step("walk_in", [Inn, Flight], Paid),
        world.ending(needs=[Paid], value=100),
    ]
    run = await platform.run(Agent("a", steps, planner=planner), Trip())
    assert world == [*BOOKED, "+car", "-car", "-hotel", "+inn", "end"]
    assert (run.result, run.undone) == (Done(), ["car", "hotel"])


async def test_a_corrected_input_undoes_what_it_makes_stale_and_books_again(platform, world):
    run = await platform.run(Agent("a", [*world.bookings, world.ending(confirm="Go?")]), Trip())
    run = await platform.resume(run.id, Trip(n=2))
    assert (world, run.get(Hotel)) == ([*UNDONE, *BOOKED], Hotel(n=2))
    assert (await platform.answer(run.questions[0].id, True)).result == Done()


async def test_a_step_that_revises_a_result_does_not_undo_it(platform, world):
    amend = step("amend", [Hotel], Hotel, post="amended")
    steps = [*world.bookings, amend, world.ending(pre="amended")]
    assert ((await platform.run(Agent("a", steps), Trip())).undone, world) == ([], [*BOOKED, "end"])


async def test_what_a_committed_step_used_is_kept(platform, world):
    world.faults["end"] = [OSError()]
    steps = [*world.bookings, world.booking("car", [Trip], Car), world.payment()]
    run = await platform.run(Agent("a", [*steps, world.ending(needs=[Paid, Car])]), Trip())
    assert run.undone == ["car"]
    assert "Kept, as pay used them and can't be undone: flight and hotel." in run.explain()
    assert (await platform.cancel(run.id)).undone == ["car"]


async def test_so_is_what_a_payment_used_that_still_awaits_its_result(platform, world):
    @action(at_most_once=True)
    def pay(hotel: Hotel) -> WaitFor[Paid]:
        return world.note("pay", WaitFor.signal(Paid))

    run = await platform.run(Agent("a", [*world.bookings, pay, world.ending(needs=[Paid])]), Trip())
    assert ((await platform.cancel(run.id)).status, world) == (Status.CANCELLED, [*BOOKED, "pay"])


@pytest.mark.parametrize(
    ("then", "after"),
    [
        ("cancel", UNDONE),
        (False, UNDONE),
        ("cancel the question", UNDONE),
        (Paid(), [*BOOKED, "end"]),
    ],
)
async def test_nothing_is_undone_in_doubt_until_a_person_has_had_their_say(
    platform, world, then, after
):
    world.faults["pay"] = [TimeoutError()]
    steps = [*world.bookings, world.payment(), world.ending(needs=[Paid])]
    run = await platform.run(Agent("a", steps), Trip())
    assert (run.status, world) == (Status.FAILED, BOOKED)
    assert "Held, as pay may have taken effect: flight and hotel." in run.explain()
    if then != "cancel":
        [question] = (await platform.resume(run.id)).questions
        assert world == BOOKED
    await (platform.cancel(run.id) if isinstance(then, str) else platform.answer(question.id, then))
    assert world == after


@pytest.mark.parametrize("again", ["resume", "cancel"])
async def test_a_failed_undo_stops_no_other_and_is_tried_again(platform, world, again):
    world.faults["-hotel"] = [OSError("the hotel is down")]
    run = await platform.run(Agent("a", [*world.bookings, world.ending(confirm="Go?")]), Trip())
    run = await platform.decline(run.questions[0].id)
    assert (run.status, run.undone) == (Status.DECLINED, ["flight"])
    assert "Still in effect: hotel, whose undo failed: OSError: the hotel is down" in run.explain()
    run = await getattr(platform, again)(run.id)
    assert (run.status, run.undone) == (Status.DECLINED, ["flight", "hotel"])
    assert "Still in effect" not in run.explain()
    assert len((await getattr(platform, again)(run.id)).events) == len(run.events)


async def test_no_replacement_starts_while_an_undo_has_failed(platform, world):
    world.faults["-hotel"] = [OSError(), OSError()]
    steps = [*world.bookings, world.ending(confirm="Go?")]
    run = await platform.resume((await platform.run(Agent("a", steps), Trip())).id, Trip(n=2))
    assert (run.status, (await platform.resume(run.id)).status) == (Status.FAILED,) * 2
    assert world == [*BOOKED, "-flight"]
    assert (await platform.resume(run.id)).status is Status.WAITING
    assert world == [*BOOKED, "-flight", "-hotel", *BOOKED]


async def test_an_undo_is_retried_by_its_steps_retry(platform, world):
    world.faults |= {"-flight": [OSError(), OSError()], "end": [OSError()]}
    steps = [world.booking("flight", [Trip], Flight, retry=Retry(3)), world.ending(needs=[Flight])]
    assert (await platform.run(Agent("a", steps), Trip())).undone == ["flight"]


@pytest.mark.parametrize("how", ["declared", "returned", "awaited"])
async def test_the_steps_of_finished_children_are_undone_and_run_again(new_platform, world, how):
    booker = Agent("Booker", world.bookings)
    middle = Agent(
        "Middle", [aim("pass_on", [Hotel], Inn)], subagents=[Subagent(booker, goal=Hotel)]
    )

    @action
    def returned(trip: Trip) -> RunSubagent[Inn]:
        return RunSubagent(middle, Inn)

    @goal
    async def awaited(trip: Trip) -> Done:
        await RunSubagent(middle, Inn)
        return world.note("end", Done())

    world.faults["end"] = [OSError()]
    end = world.ending(needs=[Inn])
    steps = {"declared": [end], "returned": [returned, end], "awaited": [awaited]}[how]
    top = Agent("Top", steps, subagents=[middle] * (how == "declared"))
    async with new_platform(agents=[top]) as platform:
        run = await platform.run(top, Trip())
        assert (run.undone, world, run.children[0].status) == (
            ["hotel", "flight"],
            UNDONE,
            "COMPLETED",
        )
        assert ((await platform.resume(run.id)).result, world[4:]) == (Done(), [*BOOKED, "end"])


async def test_a_child_that_comes_to_nothing_is_undone_before_another_route(new_platform, world):
    child = Agent("Child", [*world.bookings, aim("give", [Hotel], Paid | None, lambda _: None)])
    steps = [world.booking("other", [Trip], Paid, cost=5), world.ending(needs=[Paid])]
    top = Agent("Top", steps, subagents=[child])
    async with new_platform(agents=[top]) as platform:
        await platform.run(top, Trip())
    assert world == [*UNDONE, "+other", "end"]


async def test_a_cancellation_lets_an_undoable_step_end_and_then_undoes_it(platform, world):
    @action(undo=function("release", [Flight], None, lambda _: world.note("-flight")))
    async def flight(trip: Trip, ctx: Context) -> Flight:
        world.note("+flight")
        await until(lambda: cancelling)
        await asyncio.sleep(0.3)
        return Flight()

    cancelling = []
    run = await platform.start(Agent("a", [flight, world.ending(needs=[Flight])]), Trip())
    await until(lambda: world)
    cancelling.append(asyncio.create_task(platform.cancel(run.id)))
    assert ((await cancelling[0]).status, world) == (Status.CANCELLED, ["+flight", "-flight"])


async def test_a_payment_that_a_cancellation_cuts_off_keeps_what_it_used(new_platform, world):
    async def hang(_):
        world.note("pay")
        await asyncio.Event().wait()

    steps = [*world.bookings, step("pay", [Hotel], Paid, hang, at_most_once=True)]
    async with new_platform(settings={"cancel_grace": 0.1}) as platform:
        run = await platform.start(Agent("a", [*steps, world.ending(needs=[Paid])]), Trip())
        await until(lambda: "pay" in world)
        run = await platform.cancel(run.id)
        assert (run.status, run.undone) == (Status.CANCELLED, [])
        assert "Check, then cancel the run to undo that." in run.explain()
        assert (await platform.cancel(run.id)).undone == ["hotel", "flight"]


async def test_an_undo_is_a_method_or_its_name_and_takes_inputs_and_services(new_platform, world):
    @agent(read_only=True)
    class Desk:
        def release(self, flight: Flight, trip: Trip, seat: int, log: Provided[World]) -> None:
            log.append((flight.n, trip.n, seat))

        @action(undo=release)
        def fly(self, trip: Trip, seat: int) -> Flight:
            return Flight(n=7)

        @action(undo="check_out")
        def stay(self, flight: Flight) -> Hotel | SoldOut:
            return SoldOut()

        def check_out(self, hotel: Hotel) -> None:
            world.append("never")

        @goal
        def end(self, hotel: Hotel) -> Done: ...

    async with new_platform(agents=[Desk], provides={World: lambda _: world}) as platform:
        run = await platform.run(Desk, Trip(n=3), {"seat": 12})
    assert (run.status, run.undone, world) == (Status.STUCK, ["fly"], [(7, 3, 12)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"undo": function("release", [Car], None, None)}, "takes in0, which nothing would fill"),
        ({"undo": "release"}, "no method of the agent"),
        ({"undo": print, "read_only": True}, "nothing to undo"),
        ({"undo": 3}, "a function or its name"),
    ],
)
async def test_an_undo_that_cannot_work_is_refused(platform, options, message):
    with pytest.raises(DefinitionError, match=message):
        await platform.run(Agent("a", [aim("book", [Trip], Flight, **options)]), Trip())
