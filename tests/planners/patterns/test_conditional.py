from goalward import All, Status
from goalward_patterns import Conditional
from tests.core.kit import aim, check, raises, step
from tests.planners.patterns.parts import Draft, Note, Report, Topic, errors, meeting, under

EVEN, BIG = check("even", [Draft], lambda d: d.n % 2 == 0), check("big", [Draft], lambda d: d.n > 9)
SORT = step("sort", [Topic], Draft, lambda topic: Draft(n=topic.n))
OTHER = step("other", [Draft], Note)
GATHER = aim("gather", [All[Note]], Report)


def branches(body=None):
    return [step(f"if_{name}", [Draft], Note, body, pre=name) for name in ("even", "big")]


async def test_each_branch_that_holds_runs_and_else_the_default(platform):
    agent = under(Conditional(default="other"), EVEN, BIG, SORT, *branches(), OTHER, GATHER)
    for number, taken in {2: ["if_even"], 11: ["if_big"], 3: ["other"]}.items():
        run = await platform.run(agent, Topic(n=number))
        assert run.actions == ["sort", *taken, "gather"]


async def test_branches_that_hold_run_together(platform):
    agent = under("conditional", EVEN, BIG, *branches(meeting(2, lambda _: Note())), GATHER)
    run = await platform.run(agent, Draft(n=12))
    assert "The conditions hold for if_even (even) and if_big (big)." in run.explain()


async def test_with_no_branch_and_no_default_it_is_stuck(platform):
    run = await platform.run(under("conditional", EVEN, BIG, *branches(), GATHER), Draft(n=3))
    assert run.status is Status.STUCK
    assert "No branch's conditions hold, and there is no default." in run.explain()


async def test_goals_can_be_the_branches(platform):
    steps = EVEN, aim("halve", [Draft], Note, pre="even"), aim("keep", [Draft], Report)
    agent = under(Conditional(default="keep"), *steps)
    assert (await platform.run(agent, Draft(n=2))).result == Note()
    assert (await platform.run(agent, Draft(n=1))).result == Report()


async def test_a_branch_cannot_open_its_opposite(platform):
    steps = [
        step(name, [Draft], Draft, lambda draft: Draft(n=draft.n + 1), pre=pre)
        for name, pre in (("up", "even"), ("down", "not even"))
    ]
    assert (await platform.run(under("conditional", EVEN, *steps), Draft())).actions == ["up"]


async def test_the_default_never_stands_in_for_a_condition_that_was_not_tested(platform):
    planner, steps = Conditional(default="other"), (BIG, *branches(), step("other", [], Note))
    broken = check("even", [Draft], raises(ValueError("odd")))
    failed = await platform.run(under(planner, broken, *steps, GATHER), Draft())
    stuck = await platform.run(agent := under(planner, EVEN, *steps, GATHER))
    assert [(run.status, run.actions) for run in (failed, stuck)] == [
        (Status.FAILED, []),
        (Status.STUCK, []),
    ]
    assert errors(agent) == []
    assert (await platform.resume(stuck.id, Draft())).actions == ["if_even", "gather"]


async def test_a_goal_that_was_not_asked_for_is_no_default(platform):
    steps = EVEN, aim("halve", [Draft], Note, pre="even"), aim("keep", [Draft], Report)
    agent = under(Conditional(default="keep"), *steps)
    for number, goal in [(1, "halve"), (2, "keep")]:
        run = await platform.run(agent, Draft(n=number), goal=goal)
        assert (run.status, run.actions) == (Status.STUCK, [])


async def test_a_replaced_input_has_the_branches_chosen_anew(platform):
    steps = step("yes", [], Note, lambda: Note(n=1), pre="even"), step("other", [], Note)
    tell = aim("tell", [All[Note], Topic], list[int], lambda notes, _: [n.n for n in notes])
    run = await platform.run(under(Conditional(default="other"), EVEN, *steps, tell), Draft(n=1))
    assert (await platform.resume(run.id, Draft(n=2), Topic())).result == [1]


def test_a_wrong_set_up_is_reported():
    assert "There is no branch" in errors(under("conditional", OTHER, GATHER))[0]
    steps = EVEN, BIG, *branches(), GATHER
    assert "has a `pre`" in errors(under(Conditional(default="if_big"), *steps))[0]
    assert "no step" in errors(under(Conditional(default="other"), *steps))[0]
