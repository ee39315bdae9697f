import asyncio
from itertools import permutations, product

import pytest

from goalward import Agent, All, Budget, DefinitionError, Platform, Status, Subagent, WaitFor
from goalward_patterns import Voting
from tests.core.kit import aim, raises, step
from tests.planners.patterns.parts import (
    Draft,
    Report,
    Topic,
    Vote,
    errors,
    flaky,
    meeting,
    never,
    started,
    under,
)

ANNOUNCE = aim("announce", [Vote], int, lambda vote: vote.n)
DOWN = raises(OSError("down"))


def voters(*answers, **options):
    bodies = (a if callable(a) else lambda *_, n=a: Vote(n=n) for a in answers)
    named = zip("abcde", bodies, strict=False)
    return [step(name, [Topic], Vote | None, body, **options) for name, body in named]


async def vote(platform, planner, *answers):
    return await platform.run(under(planner, *voters(*answers), ANNOUNCE), Topic())


async def test_the_majority_wins_and_the_count_is_recorded(platform):
    run = await vote(platform, Voting(quorum=5), 2, 1, 2, 3, 1)
    assert run.result == 2
    assert "2 for Vote(n=2) (a and c), 2 for Vote(n=1) (b and e), 1 for" in run.explain()
    assert "the tie goes to the answer of a" in run.explain()
    assert (await vote(platform, "voting", 1, 2, 2)).result == 2


async def test_weights_and_key(platform):
    assert (await vote(platform, Voting(weights={"c": 2.5}), 1, 1, 2)).result == 2
    assert (await vote(platform, Voting(key=lambda vote: vote.n % 2), 1, 2, 4)).result == 2


async def test_a_function_may_decide_from_every_vote(platform):
    mean = Voting(decider=lambda votes: Vote(n=sum(v.n for v in votes.values()) // len(votes)))
    assert (await vote(platform, mean, 1, 1, 7)).result == 3
    assert (await vote(platform, Voting(decider=lambda votes: votes["c"]), 1, 1, 7)).result == 7
    assert (await vote(platform, Voting(decider=lambda _: None), 1, 1)).status is Status.STUCK


async def test_named_plain_values_can_be_votes(platform):
    steps = [
        step(n, [Topic], float, lambda _, x=x: x, output="score")
        for n, x in [("a", 1.0), ("b", 2.0)]
    ]
    agent = under(
        Voting(decider=lambda votes: sum(votes.values()) / 2),
        *steps,
        aim("tell", {"score": float}, str, lambda score: f"{score}"),
    )
    assert (await platform.run(agent, Topic())).result == "1.5"


async def test_voters_answer_together_and_see_no_other_vote(platform):
    together = meeting(3, lambda _, heard: Vote(n=len(heard or ())))
    steps = [step(name, [Topic, All[Vote] | None], Vote, together) for name in "abc"]
    assert (await platform.run(under(Voting(quorum=3), *steps, ANNOUNCE), Topic())).result == 0


async def test_it_ends_once_the_outcome_cannot_change(platform):
    run = await vote(platform, "voting", never, 1, 1)
    assert run.result == 1
    assert "a was cancelled: The planner has no more use for it." in run.explain()


async def test_a_voter_that_is_not_needed_never_starts(new_platform):
    async with new_platform(concurrency=1) as platform:
        assert started(await vote(platform, "voting", 1, 1, 2)) == ["a", "b", "announce"]


async def test_a_question_to_a_voter_that_is_not_needed_is_withdrawn(platform):
    ask = step("ask", [Topic], WaitFor[Vote], lambda _: WaitFor.form(Vote, "Your vote?"))
    announce = aim("announce", [Vote], int, lambda vote: vote.n, confirm="Announce?")
    run = await platform.run(under("voting", ask, *voters(1, 1), announce), Topic())
    assert [question.message for question in run.questions] == ["Announce?"]


async def test_the_order_of_arrival_never_changes_the_winner():
    async def winner(answers, order, platform):
        turns = {at: asyncio.Event() for at in range(len(order) + 1)}
        turns[0].set()

        def voter(at):
            async def body(_):
                await turns[order[at]].wait()
                await asyncio.sleep(0.001)
                turns[order[at] + 1].set()
                return answers[at] and Vote(n=answers[at])

            return body

        planner = Voting(weights={"d": 2}, quorum=1)
        return (await vote(platform, planner, *map(voter, range(4)))).result

    async with Platform() as platform:
        for answers in product([1, 2, None], [1, 2], [2, 3], [1, 3, None]):
            weights = {
                n: sum(1 + (at == 3) for at in range(4) if answers[at] == n) for n in answers
            }
            expected = max(filter(None, answers), key=weights.get)
            runs = (winner(answers, order, platform) for order in permutations(range(4)))
            assert set(await asyncio.gather(*runs)) == {expected}, answers


async def test_it_survives_a_failed_voter_and_an_abstention(platform):
    run = await vote(platform, "voting", DOWN, lambda _: None, 1, 2, 2)
    assert run.result == 2
    assert "a could not vote and b abstained" in run.explain()


async def test_without_a_quorum_it_fails_and_resume_asks_only_the_missing(platform):
    run = await vote(platform, Voting(quorum=3), 1, 1, flaky(lambda _: Vote(n=2)))
    assert run.status is Status.FAILED
    assert "The quorum is 3, and only 2 voters of 3 can answer." in run.explain()
    run = await platform.resume(run.id)
    assert (run.result, started(run)) == (1, ["a", "b", "c", "c", "announce"])


async def test_the_goal_can_take_the_winner_and_every_vote(platform):
    tell = aim("tell", [Vote, All[Vote]], list[int], lambda won, cast: [v.n for v in (won, *cast)])
    run = await platform.run(under(Voting(quorum=3), *voters(2, 2, 1), tell), Topic())
    assert run.result == [2, 2, 2, 1]


async def test_steps_before_and_after_the_vote(platform):
    steps = [
        step("read", [Draft], Topic),
        *voters(2, 2, 1),
        step("word", [Vote], Report, lambda vote: Report(n=vote.n)),
        aim("send", [Report, Vote], list[int], lambda report, vote: [report.n, vote.n]),
    ]
    assert (await platform.run(under(Voting(quorum=3), *steps), Draft())).result == [2, 2]


async def test_a_vote_on_a_replaced_input_never_decides_the_new_one(platform):
    echo = lambda topic: Vote(n=topic.n)  # noqa: E731
    announce = aim("announce", [Topic, Vote], int, lambda _, vote: vote.n, confirm="Announce?")
    for max_runs in (1, 2):
        agent = under(Voting(quorum=2), *voters(echo, echo, max_runs=max_runs), announce)
        run = await platform.resume((await platform.run(agent, Topic(n=1))).id, Topic(n=2))
        assert (await platform.answer(run.questions[0].id, True)).result == 2


async def test_a_start_that_the_budget_held_up_is_not_made_on_the_old_vote(platform):
    echo = lambda topic: Vote(n=topic.n)  # noqa: E731
    pay = aim("pay", [Topic, Vote], list[int], lambda topic, vote: [topic.n, vote.n])
    agent = under("voting", *voters(echo, echo, max_runs=2), pay)
    run = await platform.run(agent, Topic(n=1), budget=Budget(actions=2))
    assert (await platform.resume(run.id, Topic(n=2), budget=Budget())).result == [2, 2]


async def test_a_losing_vote_of_another_type_opens_no_goal(platform):
    kinds = {"a": Draft, "b": Draft, "c": Vote}
    steps = [
        step(n, [Topic], Vote | Draft, lambda _, kind=kind: kind()) for n, kind in kinds.items()
    ]
    agent = under(Voting(quorum=3), *steps, ANNOUNCE, aim("reject", [Draft], Report))
    assert (await platform.run(agent, Topic())).result == Report()


async def test_a_decider_must_return_a_vote(platform):
    for wrong in (Topic(), "no"):
        run = await vote(platform, Voting(decider=lambda _, wrong=wrong: wrong), 1, 1)
        assert "It must return a Vote, as the voters do" in run.error


async def test_a_step_off_the_way_to_the_goal_gets_its_input_or_stops_the_run(platform):
    panel = under("voting", *voters(1, 1), step("audit", [Vote, Draft], None), ANNOUNCE)
    assert "audit needs Draft" in (await platform.run(panel, Topic())).explain()
    tell = aim("tell", {"n": int}, int, lambda n: n)
    parent = Agent("Parent", [tell], subagents=[Subagent(panel, output="n")])
    assert "audit" in (await platform.run(parent, Topic(), Draft())).children[0].actions


async def test_subagents_vote_and_the_winner_is_the_result():
    agents = [
        Agent("Juror", [aim("judge", [Topic], Vote, lambda _, n=n: Vote(n=n))]) for n in (1, 1, 2)
    ]
    jurors = [Subagent(agent, name=name) for name, agent in zip("abc", agents, strict=True)]
    async with Platform() as in_memory:
        run = await in_memory.run(under(Voting(quorum=3), subagents=jurors), Topic())
    assert (run.result, len(run.children)) == (Vote(n=1), 3)


def test_a_wrong_set_up_is_reported():
    def first_error(planner, *more):
        return errors(under(planner, *voters(1, 1), *more, ANNOUNCE))[0]

    assert "two voters or more, and there is only a" in errors(under("voting", *voters(1)))[0]
    assert "quorum=3 can't be met" in first_error(Voting(quorum=3))
    assert "names z, which is not one of the voters" in first_error(Voting(weights={"z": 2}))
    drafts = [step(name, [Topic], Draft) for name in "xy"]
    assert "no return type in common" in first_error(Voting(voters=["a", "x"]), *drafts)
    assert "Several groups" in first_error("voting", *drafts)
    for options in ({"weights": {"a": 0}}, {"decider": max, "key": str}, {"quorum": True}):
        with pytest.raises(DefinitionError):
            Voting(**options)
