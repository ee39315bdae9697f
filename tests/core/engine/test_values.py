"""Each step gets the right value, and each caller their own run."""

import json
import math

import pytest

from goalward import (
    Agent,
    All,
    Budget,
    Conflict,
    DefinitionError,
    GoalwardError,
    RunSubagent,
    Some,
    Status,
    Unavailable,
    WaitFor,
)
from tests.core.kit import aim, check, models, raises, step

Account, Check, Score, Out = models("Account Check Score Out")
TWINS = {"source": Account, "target": Account}
TRANSFER = aim("transfer", TWINS, str, lambda source, target: f"{source.n} to {target.n}")
SHOW = Agent("Show", [aim("show", [Account], int, lambda account: account.n)])
ASK = Agent("Ask", [aim("show", [Account], int, lambda account: account.n, confirm="Show?")])


async def test_parameters_of_one_type_go_by_name_throughout_their_agent(platform):
    has_funds = check("has_funds", {"source": Account}, lambda source: source.n == 1)
    transfer = aim("transfer", TWINS, str, lambda a, b: f"{a.n} to {b.n}", pre="has_funds")
    given = {"source": Account(n=1), "target": Account(n=2)}
    assert (await platform.run(Agent("Bank", [has_funds, transfer]), given)).result == "1 to 2"
    assert (await platform.run(Agent("Bank", [TRANSFER]), Account())).status is Status.STUCK


async def test_they_keep_their_names_on_the_way_to_a_child(new_platform):
    child = Agent("Bank", [TRANSFER])
    hand = aim("hand", TWINS, RunSubagent[str], lambda *_: RunSubagent(child, str))
    async with new_platform(agents=[child]) as platform:
        run = await platform.run(
            Agent("Desk", [hand]), {"target": Account(n=2), "source": Account(n=1)}
        )
    assert run.result == "1 to 2"


async def test_an_input_is_never_lost_behind_another(platform):
    with pytest.raises(GoalwardError, match="two values of Account.*take All"):
        await platform.run(SHOW, Account(n=1), Account(n=2))
    with pytest.raises(GoalwardError, match='Name them, as in {"source": …, "target": …}'):
        await platform.run(Agent("Bank", [TRANSFER]), Account(), Account())
    with pytest.raises(GoalwardError, match="two values named source"):
        await platform.run(Agent("Bank", [TRANSFER]), {"source": Account()}, {"source": Account()})
    count = Agent("Count", [aim("count", [Some[Account]], int, len)])
    assert (await platform.run(count, Account(), Account())).result == 2


async def test_a_subclass_does_not_hide_an_input_of_its_base(platform):
    [Savings] = models("Savings", Account)
    both = aim("both", [Account, Savings], str, lambda plain, saved: f"{plain.n} {saved.n}")
    assert (await platform.run(Agent("a", [both]), Account(n=1), Savings(n=2))).result == "1 2"


async def test_two_unnamed_results_of_one_type_are_refused(platform):
    split = step("split", [], tuple[Account, Account])
    with pytest.raises(DefinitionError, match="returns two values of Account"):
        await platform.run(Agent("a", [split, *SHOW.functions]))


FRAUD = {
    "raises": [step("fraud", [Account], Check, raises(OSError()))],
    "is unavailable": [step("fraud", [Account], Check, raises(Unavailable("down")))],
    "lacks its tools": [step("fraud", [Account], Check, tool_groups="absent")],
    "lacks its input": [
        step("score", [Account], Score, raises(OSError())),
        step("fraud", [Score], Check),
    ],
    "would lack its tools": [
        step("score", [Account], Score),
        step("fraud", [Score], Check, tool_groups="absent"),
    ],
    "has a broken condition": [
        check("is_big", [Account], raises(OSError())),
        step("fraud", [Account], Check, pre="is_big"),
    ],
}


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility"])
@pytest.mark.parametrize("fault", FRAUD)
async def test_all_is_never_partial_and_some_may_be(platform, fault, planner):
    def bank(form):
        steps = [aim("pay", [form], int, len, value=9), step("funds", [Account], Check, value=5)]
        return Agent("Bank", [*steps, *FRAUD[fault]], planner=planner, read_only=True)

    run = await platform.run(bank(All[Check]), Account())
    assert run.status in (Status.STUCK, Status.FAILED)
    assert "pay needs every Check, and has none from fraud" in run.explain()
    assert (await platform.run(bank(Some[Check]), Account())).result == 1


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility"])
async def test_all_waits_for_each_producer_that_applies(platform, planner):
    steps = [
        aim("pay", [All[Check]], int, len, value=9),
        step("funds", [Account], Check, value=5),
        step("score", [Account], Score),
        step("fraud", [Score], Check),
        step("silent", [Account], Check | None, lambda _: None),
        check("is_big", [Account], lambda _: False),
        step("audit", [Account], Check, pre="is_big", tool_groups="absent"),
        step("other", [Out], Check, tool_groups="absent"),
    ]
    assert (await platform.run(Agent("Bank", steps, planner=planner), Account())).result == 2


async def test_a_conditions_all_is_complete_too(platform):
    steps = [
        check("passed", [All[Check]], bool),
        step("funds", [Account], Check),
        aim("pay", [], Out, pre="passed"),
    ]
    run = await platform.run(Agent("Bank", [*steps, *FRAUD["lacks its tools"]]), Account())
    assert run.status is Status.STUCK


@pytest.mark.parametrize(
    "other",
    [{"caller": "b"}, {"caller": None}, {"goal": int}, {"input": Account(n=2)}, {"agent": SHOW}],
)
async def test_an_id_gives_only_the_run_that_was_asked_for(platform, other):
    async def ask(agent=ASK, input=None, caller="secret tenant", goal=None):
        return await platform.run(agent, input or Account(n=1), id="r", caller=caller, goal=goal)

    assert (await ask()).questions == (await ask()).questions
    with pytest.raises(Conflict) as refusal:
        await ask(**other)
    assert not {"Ask", "secret", "WAITING"} & set(str(refusal.value).split())


async def test_lists_can_be_kept_to_one_caller(platform):
    callers = [{"tenant": "a", "user": 1}, {"tenant": "b", "user": 1}, None]
    ids = [(await platform.run(ASK, Account(), caller=caller)).id for caller in callers]
    for id, caller in zip(ids, [{"user": 1, "tenant": "a"}, *callers[1:]], strict=True):
        assert [run.id for run in await platform.summaries(caller=caller)] == [id]
        assert [run.id for run in await platform.runs("WAITING", caller=caller, limit=1)] == [id]
        assert [question.run_id for question in await platform.questions(caller=caller)] == [id]
    assert len(await platform.questions()) == 3


@pytest.mark.parametrize("form", [bool, bool | str])
async def test_no_is_an_answer_where_a_form_takes_a_bool(platform, form):
    agent = Agent("a", [aim("ask", [], WaitFor[form], lambda: WaitFor.form(form, "Wrap it?"))])
    answered, declined = [(await platform.run(agent)).questions[0].id for _ in range(2)]
    assert (await platform.answer(answered, False)).result is False
    assert (await platform.decline(declined, by="sales")).status is Status.DECLINED


async def test_a_runs_budget_overrides_the_settings_limit_by_limit(new_platform):
    agent = Agent("a", [step("make", [], Account), *SHOW.functions])
    async with new_platform(settings={"budget": {"actions": 1, "depth": 2}}) as platform:
        run = await platform.run(agent, budget=Budget(usd=5))
        limits = run.events[0].data["budget"]
        assert (run.status, limits["usd"], limits["depth"]) == (Status.OVER_BUDGET, 5, 2)
        assert (await platform.resume(run.id, budget=Budget(usd=9))).status is Status.OVER_BUDGET
        assert (await platform.resume(run.id, budget=Budget(actions=math.inf))).result == 0


@pytest.mark.parametrize(
    "options",
    [
        {"caller": json.loads("[" * 199 + "]" * 199)},
        {"caller": 10**5000},
        {"caller": "\ud800"},
        {"budget": Budget(tokens=10**5000)},
    ],
    ids=["deep", "long", "no Unicode", "budget"],
)
async def test_what_could_not_be_read_back_is_refused(platform, options):
    await platform.run(ASK, Account())
    with pytest.raises(GoalwardError, match="JSON"):
        await platform.run(ASK, Account(), **options)
    assert len(await platform.questions()) == len(await platform.runs()) == 1
