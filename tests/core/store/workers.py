"""What other processes do in these tests. Each function gets its end of a pipe first."""

import asyncio
import signal

from goalward import Agent, GoalwardError, Platform, QuestionClosed, RunSubagent
from tests.core.kit import aim, models, step
from tests.core.store.refunds import Log

In, A, B, Out = models("In A B Out")


def nested(log, depth):
    """An agent that reserves and then waits, under so many others. The root comes first."""
    steps = [
        step("reserve", [In], A, lambda _: log.add("reserve") or A(n=1)),
        aim("pay", [A], Out, lambda a: log.add("pay") or Out(n=a.n), confirm="Pay?"),
    ]
    agents = [Agent("level0", steps)]
    for level in range(1, depth + 1):
        hand = aim("hand", [In], RunSubagent[Out], lambda _, to=agents[0]: RunSubagent(to, Out))
        agents.insert(0, Agent(f"level{level}", [hand]))
    return agents


def held(log, hold, **options):
    """An agent with a question open while its step `slow` awaits `hold()`."""

    async def slow(_):
        log.add("slow")
        await hold()
        return B()

    # Steps start together only if both are unsure, and both or neither can't be taken back.
    gate = {"confirm": "OK?", "read_only": not options.get("at_most_once")}
    ask = step("ask", [In], A, lambda _: log.add("approved") or A(), **gate)
    return Agent(
        "held", [ask, step("slow", [In], B | None, slow, **options), aim("end", [A, B], Out)]
    )


async def run_nested(_, store, log, depth):
    agents = nested(Log(log), depth)
    async with Platform(agents=agents, store=store) as platform:
        return (await platform.run(agents[0], In(), id="r")).status


async def drive_held(pipe, store, log, options):
    """Says when the question is open and `slow` is at work, which ends on a word from the test."""

    async def hold():
        while not pipe.poll():  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    log = Log(log)
    async with Platform(store=store) as platform:
        await platform.start(held(log, hold, **options), In(), id="r")
        while not ("slow" in log.lines and await platform.questions()):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        pipe.send("going")
        return (await platform.wait("r")).status


async def answer_on_cue(pipe, store, log, value):
    log = Log(log)
    async with Platform(agents=[*nested(log, 0), held(log, None)], store=store) as platform:
        pipe.send("ready")
        while question := pipe.recv():
            try:
                await platform.answer(question, value, by=str(value), wait=False)
            except QuestionClosed:
                pipe.send("lost")
            else:
                if not question.startswith("r~"):
                    await platform.wait(question.partition("~")[0])
                pipe.send("won")


async def start_on_cue(pipe, store, log, own_id):
    agents = nested(Log(log), 0)
    async with Platform(store=store) as platform:
        pipe.send("ready")
        pipe.recv()
        runs = [platform.run(agents[0], In(), id=id) for id in ("shared", own_id)]
        return [run.status for run in await asyncio.gather(*runs)]


def bulky(log):
    steps = [
        step("first", [In], A, lambda _: log.add("first") or A()),
        step("large", [A], str, lambda _: "x" * 2**20, output="text"),
        aim("end", {"text": str}, int, len),
    ]
    return Agent("bulky", steps)


async def fill_the_disk(_, store, log, room, then_make_room):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    import resource

    agent, (_, most) = bulky(Log(log)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
    async with Platform(store=store) as platform:
        try:
            return await platform.run(agent, In(), id="r"), None
        except GoalwardError as error:
            refusal = str(error)
        if not then_make_room:
            return refusal, None
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        return refusal, (await platform.run(agent, In(), id="r")).result
