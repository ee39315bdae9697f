"""Loops, revisions and staleness."""

import asyncio

import pytest

from goalward import Agent, All, Status
from tests.core.kit import aim, check, models, step

Topic, Draft, Review, Post, Work, Done = models("Topic Draft Review Post Work Done")
Order, State, Ticket, Out = models("Order State Ticket Out")


def editor(accepted_draft, *, reviews=3):
    return Agent(
        "editor",
        [
            step("write", [Topic], Draft, lambda _: Draft(n=1)),
            step("review", [Draft], Review, lambda draft: Review(n=draft.n), max_runs=reviews),
            check("accepted", [Review], lambda review: review.n >= accepted_draft),
            step(
                "revise",
                [Draft, Review],
                Draft,
                lambda d, _: Draft(n=d.n + 1),
                pre="not accepted",
                max_runs=3,
            ),
            aim("publish", [Draft], Post, lambda draft: Post(n=draft.n), pre="accepted"),
        ],
    )


async def test_the_second_draft_is_reviewed_and_published(platform):
    run = await platform.run(editor(2), Topic())
    assert run.actions == ["write", "review", "revise", "review", "publish"]
    assert run.result == Post(n=2)


async def test_no_revision_is_made_that_could_not_be_reviewed(platform):
    run = await platform.run(editor(9, reviews=2), Topic())
    assert (run.status, run.actions) == (Status.STUCK, ["write", "review", "revise", "review"])
    assert "max_runs=2" in run.explain()


async def test_a_step_may_revise_its_own_result_through_an_optional_input(platform):
    steps = [
        step(
            "write",
            [Topic, Review | None],
            Draft,
            lambda _, r: Draft(n=r.n + 1 if r else 1),
            max_runs=3,
        ),
        step("review", [Draft], Review, lambda draft: Review(n=draft.n), max_runs=3),
        check("accepted", [Review], lambda review: review.n == 3),
        aim("publish", [Draft], Post, lambda draft: Post(n=draft.n), pre="accepted"),
    ]
    run = await platform.run(Agent("a", steps), Topic())
    assert run.actions == ["write", "review"] * 3 + ["publish"]


@pytest.mark.parametrize(("max_runs", "status"), [(5, Status.COMPLETED), (2, Status.STUCK)])
async def test_turns_go_on_until_done_or_max_runs(platform, max_runs, status):
    turn = lambda work: Done() if work.n == 2 else Work(n=work.n + 1)  # noqa: E731
    steps = [step("turn", [Work], Work | Done, turn, max_runs=max_runs), aim("end", [Done], Out)]
    run = await platform.run(Agent("a", steps), Work())
    assert (run.status, run.actions.count("turn")) == (status, min(max_runs, 3))
    assert status is Status.COMPLETED or "max_runs=2" in run.explain()


async def test_a_step_runs_again_only_on_a_newer_input(platform):
    steps = [
        step("find", [Topic], Draft | None, lambda _: None, max_runs=5),
        aim("end", [Draft], Out),
    ]
    run = await platform.run(Agent("a", steps), Topic())
    assert run.actions == ["find"]
    assert "no newer input" in run.explain()


async def test_a_newer_input_is_made_so_that_a_step_can_run_again(platform):
    steps = [
        step("find", [Topic], Draft | None, lambda topic: Draft() if topic.n else None, max_runs=2),
        step("rephrase", [Topic], Topic, lambda _: Topic(n=1)),
        aim("end", [Draft], Out),
    ]
    assert (await platform.run(Agent("a", steps), Topic())).actions == [
        "find",
        "rephrase",
        "find",
        "end",
    ]


@pytest.mark.parametrize("other_route", [False, True])
async def test_what_reads_a_value_runs_after_its_revision(platform, other_route):
    async def enrich(_):
        await asyncio.sleep(0)
        return Order(n=1)

    steps = [
        step("status", [Order], State, lambda order: State(n=order.n)),
        *[step("phone", [Ticket], State, cost=1)] * other_route,
        step("enrich", [Order], Order, enrich, post="enriched"),
        aim("end", [State], Out, lambda state: Out(n=state.n), pre="enriched"),
    ]
    run = await platform.run(Agent("a", steps), Order(), Ticket())
    assert (run.actions, run.result) == (["enrich", "status", "end"], Out(n=1))


async def test_what_did_not_come_from_the_old_value_is_planned_to_survive(platform):
    steps = [
        step("status", [Order], State, cost=2),
        step("phone", [Ticket], State, cost=1),
        step("enrich", [Order, State], Order, post="enriched"),
        aim("end", [State], Out, pre="enriched"),
    ]
    plan = await platform.plan(Agent("a", steps), Order(), Ticket())
    assert (plan.actions, plan.cost) == (["phone", "enrich", "end"], 1)


async def test_a_flag_goes_stale_with_the_value_that_it_was_posted_on(platform):
    steps = [
        step("approve", [Order], Ticket, post="approved"),
        step("raise_total", [Order, Ticket], Order, post="raised"),
        aim("pay", [Order], Out, pre=["approved", "raised"]),
    ]
    run = await platform.run(Agent("a", steps), Order())
    assert (run.status, run.actions) == (Status.STUCK, [])
    steps[0] = step("approve", [Order], Ticket, post="approved", max_runs=2)
    run = await platform.run(Agent("a", steps), Order())
    assert run.actions == ["approve", "raise_total", "approve", "pay"]


async def test_named_values_are_revised_by_name(platform):
    steps = [
        step("count", {"text": str}, int, len, output="size"),
        step("shout", {"text": str}, str, str.upper, output="loud"),
        step("pad", {"text": str}, str, lambda text: text + "!", output="text", post="padded"),
        aim("end", {"size": int, "loud": str}, str, lambda n, loud: f"{n}{loud}", pre="padded"),
    ]
    assert (await platform.run(Agent("a", steps), {"text": "a"})).result == "2A!"


async def test_a_result_never_revises_through_all(platform):
    steps = [
        step("sum_up", [All[Draft]], Draft, lambda drafts: Draft(n=sum(d.n for d in drafts))),
        aim("end", [All[Draft]], list[int], lambda drafts: [draft.n for draft in drafts]),
    ]
    assert (await platform.run(Agent("a", steps), Draft(n=1), Draft(n=2))).result == [1, 2, 3]


async def test_an_input_to_resume_is_a_revision(platform):
    steps = [
        step("review", [Draft], Review, lambda draft: Review(n=draft.n), max_runs=2),
        check("accepted", [Review], lambda review: review.n == 2),
        aim("publish", [Draft], Post, lambda draft: Post(n=draft.n), pre="accepted"),
    ]
    stuck = await platform.run(Agent("a", steps), Draft(n=1))
    run = await platform.resume(stuck.id, Draft(n=2))
    assert (run.actions, run.result) == (["review", "review", "publish"], Post(n=2))
    assert stuck.status is Status.STUCK
