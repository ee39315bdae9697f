import asyncio
from typing import Annotated

import pytest

from goalward import Agent, All, DefinitionError, Named, Status, Subagent, UserInput
from goalward_patterns import Parallel
from tests.core.kit import aim, check, step
from tests.planners.patterns.parts import (
    Draft,
    Note,
    Report,
    Topic,
    errors,
    flaky,
    meeting,
    started,
    under,
)

GATHER = aim("gather", [All[Note] | None], list[int], lambda notes: [n.n for n in notes or ()])


def topics(*numbers):
    return {list[Topic]: [Topic(n=number) for number in numbers]}


def mapper(body=lambda topic: Note(n=topic.n), *others, max_runs=20, **options):
    reader = Subagent(
        Agent("Reader", [aim("read", [Topic], Note, body)], read_only=True), max_runs=max_runs
    )
    planner = Parallel(each="Reader", over=list[Topic], **options)
    return under(planner, *others, GATHER, subagents=[reader])


async def test_all_steps_run_together_and_the_goal_combines_them(platform):
    together = meeting(3, lambda _: Note(n=1))
    steps = [step(name, [Topic], Note, together) for name in "abc"]
    run = await platform.run(under("parallel", GATHER, *steps), Topic())
    assert run.result == [1, 1, 1]


async def test_a_step_waits_only_for_what_feeds_it(platform):
    together = meeting(2, lambda _: Note())
    steps = [
        step("slow", [Topic], Note, together),
        step("second", [Draft], Note, together),
        step("first", [Topic], Draft),
    ]
    assert (await platform.run(under("parallel", *steps, GATHER), Topic())).result == [0, 0]


async def test_a_step_whose_condition_is_false_is_left_aside(platform):
    steps = check("no", [Topic], lambda _: False), step("a", [Topic], Note, pre="no")
    run = await platform.run(under("parallel", *steps, step("b", [Topic], Note), GATHER), Topic())
    assert run.actions == ["b", "gather"]


async def test_the_goal_never_combines_a_part(platform):
    steps = step("a", [Topic], Note, flaky(lambda _: Note(n=1))), step("b", [Topic], Note)
    run = await platform.run(under("parallel", *steps, GATHER), Topic())
    assert (run.status, run.actions) == (Status.FAILED, ["b"])
    assert sorted((await platform.resume(run.id)).result) == [0, 1]


async def test_it_maps_a_subagent_over_a_list_in_order_within_a_limit(platform):
    busy, most = set(), [0]

    async def read(topic):
        busy.add(token := object())
        most[0] = max(most[0], len(busy))
        await together(topic)
        await asyncio.sleep(0.002 * topic.n)
        busy.remove(token)
        return Note(n=topic.n)

    together = meeting(3, lambda _: None)
    run = await platform.run(mapper(read, limit=3), topics(9, 1, 5, 5, 0, 9))
    assert (run.result, most, len(run.children)) == ([9, 1, 5, 5, 0, 9], [3], 6)


async def test_only_the_item_that_failed_runs_again_and_keeps_its_place(platform):
    second, calls = flaky(lambda topic: Note(n=topic.n)), []

    def read(topic):
        calls.append(topic.n)
        return second(topic) if topic.n == 2 else Note(n=topic.n)

    run = await platform.run(mapper(read, limit=1, max_runs=4), topics(1, 2, 3, 1))
    assert (run.status, calls) == (Status.FAILED, [1, 2, 3, 1])
    assert "without the result of Reader for Topic(n=2)." in run.explain()
    assert ((await platform.resume(run.id)).result, calls[4:]) == ([1, 2, 3, 1], [2])


async def test_a_list_longer_than_max_runs_starts_nothing(platform):
    run = await platform.run(mapper(max_runs=2), topics(1, 2, 3))
    assert (run.status, started(run)) == (Status.STUCK, [])
    assert "3 items are too many for Reader (max_runs=2)" in run.explain()


async def test_an_empty_list_gathers_nothing(platform):
    assert (await platform.run(mapper(), topics())).result == []


async def test_a_mapping_agent_is_a_step_that_needs_only_the_list(platform):
    split = step("split", [Draft], list[Topic], lambda _: [Topic(n=1), Topic(n=2)])
    total = aim("total", {"counts": list[int]}, Report, lambda counts: Report(n=sum(counts)))
    for child, steps in [(mapper(), [split]), (mapper(lambda t: Note(n=t.n), split), [])]:
        parent = Agent("Parent", [*steps, total], subagents=[Subagent(child, output="counts")])
        assert [f.message for f in platform.check(parent, Draft()) if f.level != "info"] == []
        assert (await platform.run(parent, Draft())).result == Report(n=3)


@pytest.mark.parametrize("needs", [{"word": str}, [UserInput]])
async def test_plain_items_fill_the_only_parameter(platform, needs):
    count = step("count", needs, Note, lambda w: Note(n=len(getattr(w, "content", w))), max_runs=9)
    words = step("words", [Topic], list[str], lambda _: ["bee", "a"], output="words")
    made = under(Parallel(each="count", over="words"), words, count, GATHER)
    assert (await platform.run(made, Topic())).result == [3, 1]
    given = under(Parallel(each="count", over=Annotated[list[str], Named("words")]), count, GATHER)
    assert (await platform.run(given, {"words": ["hive"]})).result == [4]


async def test_an_item_that_fails_the_precondition_starts_nothing(platform):
    steps = check("odd", [Topic], lambda t: t.n % 2 == 1), GATHER
    read = step("read", [Topic], Note, lambda t: Note(n=t.n), pre="odd", max_runs=9)
    agent = under(Parallel(each="read", over=list[Topic]), read, *steps)
    assert (await platform.run(agent, topics(1, 3))).result == [1, 3]
    run = await platform.run(agent, topics(1, 2))
    assert (run.status, started(run)) == (Status.STUCK, [])


async def test_an_item_fills_the_parameter_of_its_type_or_the_one_named(platform):
    words = Annotated[list[str], Named("words")]
    repeat = step(
        "f", {"times": int, "word": str}, Note, lambda n, w: Note(n=n * len(w)), max_runs=9
    )
    agent = under(Parallel(each="f", over=words), repeat, GATHER)
    assert (await platform.run(agent, {"words": ["bee"], "times": 2})).result == [6]
    join = step("f", {"tail": str, "word": str}, Note, lambda _, w: Note(n=len(w)), max_runs=9)
    assert "several fit" in errors(under(Parallel(each="f", over=words), join, GATHER))[0]
    agent = under(Parallel(each="f", over=words, into="word"), join, GATHER)
    assert (await platform.run(agent, {"words": ["bee"], "tail": "s"})).result == [3]


async def test_a_goal_that_waits_on_a_replaced_list_is_asked_anew(platform):
    read = step("read", [Topic], Note, lambda topic: Note(n=topic.n), max_runs=9)
    gather = aim("gather", [All[Note]], list[int], lambda all: [n.n for n in all], confirm="Well?")
    agent = under(Parallel(each="read", over=list[Topic]), read, gather)
    run = await platform.resume((await platform.run(agent, topics(1, 2))).id, topics(7))
    [question] = run.questions
    assert (await platform.answer(question.id, True)).result == [7]


async def test_the_mapped_step_cannot_be_what_is_asked_for(platform):
    with pytest.raises(DefinitionError, match="Ask for the goal that gathers them"):
        await platform.run(mapper(), topics(1), goal=Note)


def test_a_wrong_set_up_is_reported():
    assert "max_runs=1, too few" in errors(mapper(max_runs=1))[0]
    read, planner = step("read", [Topic], Note, max_runs=9), Parallel(each="read", over=list[Topic])
    assert "Nothing gathers" in errors(under(planner, read, aim("last", [Note], Report)))[0]
    assert "no step" in errors(under(planner, GATHER))[0]
    for options in ({"each": "read"}, {"each": "read", "over": Topic}, {"limit": 0}):
        with pytest.raises(DefinitionError):
            Parallel(**options)
