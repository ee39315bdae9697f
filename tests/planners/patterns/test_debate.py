from goalward import Agent, All, Status, Subagent
from goalward_patterns import Debate
from tests.core.kit import aim, step
from tests.planners.patterns.parts import Note, Report, Topic, errors, flaky, meeting, under

JUDGE = aim("judge", [All[Note]], list[int], lambda notes: [note.n for note in notes])


def debater(name, *answers, heard=None, wrap=lambda body: body, declare=step, max_runs=3):
    left = list(answers)

    def answer(_, last):
        if heard is not None:
            heard.append((name, [note.n for note in last or ()]))
        return Note(n=left.pop(0))

    return declare(name, [Topic, All[Note] | None], Note, wrap(answer), max_runs=max_runs)


async def test_each_sees_the_last_round_until_they_agree(platform):
    heard = []
    steps = debater("pro", 1, 3, heard=heard), debater("con", 5, 3, heard=heard)
    run = await platform.run(under("debate", *steps, JUDGE), Topic())
    assert run.result == [3, 3]
    assert heard == [("pro", []), ("con", []), ("pro", [1, 5]), ("con", [1, 5])]
    assert "The debaters agreed in round 2 of 3. judge decided." in run.explain()


async def test_when_the_rounds_run_out_the_judge_decides_and_the_run_says_so(platform):
    together = meeting(2, lambda *_: None)

    def wrap(body):
        async def call(*inputs):
            await together()
            return body(*inputs)

        return call

    steps = debater("pro", 1, 2, wrap=wrap), debater("con", 5, 4, wrap=wrap)
    run = await platform.run(under(Debate(rounds=2), *steps, JUDGE), Topic())
    assert run.result == [2, 4]
    assert "The limit of 2 rounds was reached with no agreement." in run.explain()


async def test_key_says_what_agreement_is_and_the_judge_need_not_be_the_goal(platform):
    judge = step("judge", [All[Note]], Note, lambda notes: Note(n=sum(note.n for note in notes)))
    steps = debater("pro", 1), debater("con", 5), judge
    send = aim("send", [Note], Report, lambda note: Report(n=note.n))
    planner = Debate(judge="judge", key=lambda note: note.n % 2)
    assert (await platform.run(under(planner, *steps, send), Topic())).result == Report(n=6)


async def test_a_debater_that_is_given_another_try_hears_only_what_it_would_have(platform):
    heard = []
    steps = debater("pro", 1, 1), debater("con", 5, 1, heard=heard, wrap=flaky)
    run = await platform.run(under("debate", *steps, JUDGE), Topic())
    assert (run.status, run.actions) == (Status.FAILED, ["pro"])
    assert (await platform.resume(run.id)).result == [1, 1]
    assert heard == [("con", []), ("con", [1, 5])]


async def test_subagents_debate_and_hear_equal_answers_apart(platform):
    heard, sides = [], {"A": (1, 2), "B": (1, 2), "C": (7, 2)}
    agents = (
        Agent(name, [debater(name, *answers, heard=heard, declare=aim, max_runs=1)])
        for name, answers in sides.items()
    )
    team = under("debate", JUDGE, subagents=[Subagent(agent, max_runs=2) for agent in agents])
    assert (await platform.run(team, Topic())).result == [2, 2, 2]
    assert sorted(heard) == [(name, last) for name in sides for last in ([], [1, 1, 7])]


async def test_an_answer_that_the_caller_gives_is_heard_only_at_first(platform):
    heard = []
    steps = debater("pro", 1, 3, heard=heard), debater("con", 5, 3)
    assert (await platform.run(under("debate", *steps, JUDGE), Topic(), Note(n=9))).result == [3, 3]
    assert heard == [("pro", [9]), ("pro", [1, 5])]


def test_a_wrong_set_up_is_reported():
    pair = debater("pro"), debater("con")
    assert "The debate has no judge" in errors(under("debate", *pair))[0]
    assert "two debaters or more, and has 1" in errors(under("debate", pair[0], JUDGE))[0]
    assert "max_runs=3, too few for 4 rounds" in errors(under(Debate(rounds=4), *pair, JUDGE))[0]
    once = debater("pro", max_runs=1), debater("con", max_runs=1)
    assert "too few for 2 rounds" in errors(under("debate", *once, JUDGE))[0]
    deaf = step("deaf", [Topic], Note, max_runs=3)
    [error] = errors(under(Debate(debaters=["pro", "deaf"], judge="judge"), *pair, deaf, JUDGE))
    assert "deaf must take the last round's answers" in error
    clerk = step("clerk", [All[Note]], Report)
    assert "clerk or judge could be the judge" in errors(under("debate", *pair, clerk, JUDGE))[0]
