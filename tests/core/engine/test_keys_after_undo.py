"""A step with no undo that runs again after a resume keeps its key, or asks a person."""

from itertools import count

import pytest

from goalward import Agent, All, Context, Each, RunSubagent, Status, Subagent, Unavailable
from goalward_patterns import Parallel
from tests.core.kit import aim, function, models, step

Item, Held, Posted, Out = models("Item Held Posted Out")


class Shop:
    """`hold` has an undo and gives a new value each time. `post` has none, and fails as told."""

    def __init__(self, fault=None):
        self.holds, self.posts, self.faults, self.numbers = [], [], [fault] * bool(fault), count()
        undo = function("free", [], None, lambda: None)
        self.hold = step("hold", [Item, Context], Held, self._hold, undo=undo)
        self.has_failed = False

    def _hold(self, item, ctx):
        self.holds.append(ctx.key)
        return Held(n=100 * next(self.numbers) + item.n)

    def post(self, held, ctx):
        self.posts.append((held.n % 100, ctx.key))
        if self.faults and held.n % 100 == 1:
            raise self.faults.pop()
        return Posted()

    def end(self, *_):
        if not self.has_failed:
            self.has_failed = True
            raise Unavailable("not yet")
        return Out()


def shapes(shop):
    post, end = aim("post", [Held, Context], Posted, shop.post), aim("end", [Posted], Out, shop.end)
    poster, item = Agent("Poster", [post]), Agent("Item", [shop.hold, post])
    hand_over = step("go", [Held], RunSubagent[Posted], lambda _: RunSubagent(poster, Posted))
    each = Parallel(each="Item", over=list[Item])
    return {
        "own": Agent("a", [shop.hold, step("post", [Held, Context], Posted, shop.post), end]),
        "declared": Agent("a", [shop.hold, end], subagents=[poster]),
        "handed over": Agent("a", [shop.hold, hand_over, end]),
        "both in a child": Agent("a", [end], subagents=[item]),
        "each": Agent("a", [aim("end", [list[Posted]], Out, shop.end)], subagents=[Each(item)]),
        "parallel": Agent(
            "a",
            [aim("end", [All[Posted]], Out, shop.end)],
            subagents=[Subagent(item, max_runs=3)],
            planner=each,
        ),
    }, [poster, item]


@pytest.mark.parametrize("fault", [None, OSError("the reply was lost")])
@pytest.mark.parametrize("shape", shapes(Shop())[0])
async def test_an_undone_step_gets_a_new_key_and_any_other_keeps_its_own(
    new_platform, shape, fault
):
    agents, children = shapes(shop := Shop(fault))
    items = [Item(n=n) for n in range(3)] if shape in ("each", "parallel") else Item(n=1)
    async with new_platform(agents=[agents[shape], *children]) as platform:
        run = await platform.run(agents[shape], items)
        for _ in range(2):
            run = await platform.resume(run.id)
    assert run.status is Status.COMPLETED, run.explain()
    numbers, keys = zip(*shop.posts, strict=True)
    assert len(set(shop.posts)) == len(set(numbers)) == len(set(keys)) < len(shop.posts)
    assert len(set(shop.holds)) == len(shop.holds) > len(set(numbers))


@pytest.mark.parametrize("shape", ["own", "declared", "both in a child"])
async def test_a_call_of_once_is_not_repeated_unasked(new_platform, shape):
    shop, charges = Shop(), []

    async def post(held, ctx):
        await ctx.once("charge", lambda: charges.append(1))
        return Posted()

    shop.post = post
    agents, children = shapes(shop)
    async with new_platform(agents=[agents[shape], *children]) as platform:
        run = await platform.resume((await platform.run(agents[shape], Item())).id)
        [doubt] = run.questions
        assert "post has run before" in doubt.message
        run = await platform.answer(doubt.id, Posted())
    assert (run.status, charges) == (Status.COMPLETED, [1])
