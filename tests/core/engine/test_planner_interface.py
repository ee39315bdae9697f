"""What a stranger's planner sees, and what the kernel lets it do."""

import asyncio

import pytest

from goalward import Agent, Status, UserInput, hookimpl
from goalward.planning import Finish, GiveUp, Start, Wait
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, Out = models("In A B Out")


class Alphabetical:
    needs_goals = False

    async def decide(self, situation):
        if situation.running:
            return Wait()
        names = sorted(step.name for step in situation.runnable)
        return Start(names[:1], reason="first by name") if names else Finish()


class Script:
    """Makes its decisions in order. One that is a function gets the situation."""

    needs_goals = False

    def __init__(self, *decisions):
        self.decisions = decisions

    async def decide(self, situation):
        decision = self.decisions[len(situation.history)]
        return decision(situation) if callable(decision) else decision


async def test_a_planner_is_found_through_the_hook(new_platform):
    class Plugin:
        @hookimpl
        def goalward_planners(self):
            return {"alphabetical": Alphabetical}

    steps = [step("z", [In], A), step("b", [A], B, lambda _: B(n=2)), step("a", [In], Out)]
    async with new_platform(plugins=[Plugin()]) as platform:
        run = await platform.run(Agent("a", steps, planner="alphabetical"), In())
    assert (run.actions, run.result) == (["a", "z", "b"], B(n=2))
    assert data_of(run, "decided")[0]["reason"] == "first by name"


async def test_finishing_short_of_a_goal_is_not_success(platform):
    agent = Agent("a", [step("make", [In], A), aim("end", [B], Out)], planner=Alphabetical())
    assert (await platform.run(agent, In())).status is Status.STUCK


@pytest.mark.parametrize(
    ("decision", "says"),
    [
        (Start(["end"]), "it needs A"),
        (Start(["guarded"]), 'its precondition "never" does not hold'),
        (Start(["mkae"]), "Did you mean make"),
        (Start(["make", "make"]), "max_runs=1"),
        (Wait(), "started nothing while nothing was running"),
        (Finish(goal="end"), "has not been reached"),
        (Start(["make"], memo=object()), "not JSON"),
        ("make", "not Start, Wait, Finish or GiveUp"),
        (raises(ZeroDivisionError()), "ZeroDivisionError"),
    ],
)
async def test_an_illegal_decision_fails_the_run(platform, decision, says):
    steps = [
        step("make", [In], A),
        check("never", [In], lambda _: False),
        step("guarded", [In], B, pre="never"),
        aim("end", [A], Out),
    ]
    run = await platform.run(Agent("a", steps), In(), planner=Script(decision))
    assert (run.status, run.actions) == (Status.FAILED, [])
    assert says in run.error


async def test_the_situation(platform):
    def look(situation):
        first, second = situation.history
        assert (first.step, first.status, first.value) == ("make", "done", A(n=1))
        assert (second.status, second.value, second.error) == ("failed", None, "OSError: down")
        assert [(s.name, s.cost, s.runs_left) for s in situation.steps] == [
            ("make", 0, 1),
            ("broken", 0, 0),
            ("end", 10, 1),
        ]
        assert [s.name for s in situation.runnable] == [s.name for s in situation.goals] == ["end"]
        assert (situation.get(A), situation.get(B), situation.reached) == (A(n=1), None, [])
        assert (situation.holds("big"), situation.holds("not big")) == (False, True)
        assert situation.memo == {"round": 1}
        return GiveUp("Seen enough.")

    steps = [
        step("make", [In], A, lambda _: A(n=1), max_runs=2),
        step("broken", [In], B, raises(OSError("down")), read_only=True),
        check("big", [A], lambda a: a.n > 5),
        aim("end", {"a": A}, Out, cost=lambda a: a.n * 10),
    ]
    script = Script(Start(["make"], memo={"round": 1}), Start(["broken"]), look)
    run = await platform.run(Agent("a", steps), In(), planner=script)
    assert run.explain().startswith("a can't reach end. Seen enough."), run.error


async def test_handed_inputs_are_private_and_a_different_one_is_newer(platform):
    echo = step("echo", [UserInput], A, lambda text: A(n=len(text.content)), max_runs=9)
    script = Script(
        Start(["echo"], inputs={"echo": ["a"]}),
        Start(["echo"], inputs={"echo": ["a"]}, again=True),
        Start(["echo", "echo"], inputs=[["bb"], ["ccc"]]),
        Wait(),
        lambda s: Finish(result=[o.value for o in s.history] if s.get(UserInput) is None else None),
    )
    run = await platform.run(Agent("a", [echo]), planner=script)
    assert run.result == [A(n=1), A(n=1), A(n=2), A(n=3)]
    same = Script(*[Start(["echo"], inputs={"echo": ["a"]})] * 2)
    assert "newer" in (await platform.run(Agent("a", [echo]), planner=same)).error


async def test_a_step_waits_for_running_producers_of_its_inputs(platform):
    async def slow(_):
        await asyncio.sleep(0.01)
        return A(n=2)

    steps = [step("slow", [In], A, slow), aim("end", [A], Out, lambda a: Out(n=a.n))]
    script = Script(Start(["slow", "end"]), Wait(), Finish())
    assert (await platform.run(Agent("a", steps), In(), A(n=1), planner=script)).result == Out(n=2)


async def test_newest_follows_the_order_of_starting(platform):
    quick_has_ended = asyncio.Event()

    async def slow(_):
        await quick_has_ended.wait()
        return A(n=1)

    steps = [step("slow", [In], A, slow), step("quick", [In], A, lambda _: A(n=2))]
    script = Script(Start(["slow", "quick"]), lambda _: quick_has_ended.set() or Wait(), Finish())
    run = await platform.run(Agent("a", steps), In(), planner=script)
    assert (run.actions, run.get(A)) == (["quick", "slow"], A(n=2))


@pytest.mark.parametrize("order", [["enrich", "status"], ["status", "enrich"]])
async def test_a_revision_never_runs_beside_a_reader(platform, order):
    steps = [step("enrich", [A], A), step("status", [A], B)]
    run = await platform.run(Agent("a", steps), A(), planner=Script(Start(order), Wait(), Finish()))
    moves = [e.kind for e in run.events if e.kind.startswith("step")]
    assert (run.actions, moves) == (order, ["step_started", "step_finished"] * 2)
    assert run.get(B) == (B() if order[0] == "enrich" else None)


async def test_finishing_cancels_what_is_still_running(platform):
    steps = [step("hang", [In], B, lambda _: asyncio.Event().wait()), aim("end", [In], Out)]
    run = await platform.run(
        Agent("a", steps), In(), planner=Script(Start(["hang", "end"]), Finish())
    )
    assert (run.result, data_of(run, "step_failed")[0]["status"]) == (Out(), "cancelled")


async def test_a_problem_after_a_step(platform):
    from goalward_goap import solve

    def look(situation):
        assert solve(situation.problem("end")).actions == ["make", "end"]
        assert solve(situation.problem(after="make")).cost == 2
        with pytest.raises(Exception, match="No ") as error:
            solve(situation.problem(after="lock"))
        return Finish(result=type(error.value).__name__)

    steps = [
        step("make", [In], A, cost=1),
        step("lock", [In], None, post="locked"),
        aim("end", [A], Out, pre="not locked", cost=2),
    ]
    assert (await platform.run(Agent("a", steps), In(), planner=Script(look))).result == "NoPlan"
