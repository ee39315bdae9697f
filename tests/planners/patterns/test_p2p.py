from goalward import All, Status
from goalward_patterns import P2p
from tests.core.kit import aim, check, step
from tests.planners.patterns.parts import (
    Draft,
    Note,
    Report,
    Review,
    Topic,
    errors,
    flaky,
    meeting,
    under,
)

HIGHEST = aim("highest", [All[Note]], int, lambda notes: max(note.n for note in notes))
ENOUGH = check("enough", [All[Note]], lambda notes: any(note.n >= 3 for note in notes))


def outbid(_, notes):
    return Note(n=max((note.n for note in notes or ()), default=0) + 1)


def peer(name, body, max_runs=9):
    return step(name, [Topic, All[Note] | None], Note, body, max_runs=max_runs)


async def test_peers_run_at_once_and_wake_each_other_until_the_condition_holds(platform):
    together = meeting(2, lambda _, notes: notes)

    def bidder(more):
        async def bid(topic, notes):
            return Note(n=outbid(topic, await together(topic, notes)).n + more)

        return bid

    agent = under(P2p(until="enough"), peer("a", bidder(0)), peer("b", bidder(1)), ENOUGH, HIGHEST)
    run = await platform.run(agent, Topic())
    assert (run.result, sorted(run.actions)) == (4, ["a", "a", "b", "b", "highest"])
    assert "The peers went on until enough held." in run.explain()


async def test_it_ends_when_the_peers_only_repeat_what_is_known(platform):
    def gossip(own):
        return lambda _, notes: Note(n=max([own, *(note.n for note in notes or ())]))

    agent = under("p2p", peer("a", gossip(1)), peer("b", gossip(7)), HIGHEST)
    run = await platform.run(agent, Topic())
    assert (run.result, sorted(run.actions)) == (7, ["a", "a", "b", "b", "highest"])
    assert "Nothing changes any more." in run.explain()


async def test_a_revision_that_changes_nothing_leaves_no_result_stale(platform):
    write = step("write", [Topic, Review | None], Draft, max_runs=9)
    review = step("review", [Draft], Review, max_runs=9)
    run = await platform.run(under("p2p", write, review, aim("end", [Review], Report)), Topic())
    assert run.actions == ["write", "review", "write", "review", "end"]


async def test_a_slow_peer_holds_up_only_those_that_it_feeds(platform):
    together = meeting(2, lambda _: Note())
    steps = [
        step("slow", [Topic], Note, together),
        step("first", [Topic], Draft),
        step("second", [Draft], Note, together),
    ]
    assert (await platform.run(under("p2p", *steps, HIGHEST), Topic())).result == 0


async def test_running_out_of_runs_is_no_success(platform):
    agent = under("p2p", peer("a", outbid, 2), peer("b", lambda *_: Note(n=-1), 1), HIGHEST)
    run = await platform.run(agent, Topic())
    assert run.status is Status.STUCK
    assert "The limit of b (max_runs=1) was reached while there was still news." in run.explain()


async def test_a_failed_peer_is_not_mistaken_for_a_quiet_one(platform):
    steps = peer("a", lambda *_: Note()), peer("b", flaky(lambda *_: Note()))
    run = await platform.run(under("p2p", *steps, HIGHEST), Topic())
    assert run.status is Status.FAILED
    assert (await platform.resume(run.id)).result == 0


def test_a_wrong_set_up_is_reported():
    pair = peer("a", outbid), peer("b", outbid)
    assert "two peers or more" in errors(under("p2p", pair[0], HIGHEST))[0]
    assert "no condition" in errors(under(P2p(until="enuf"), *pair, ENOUGH, HIGHEST))[0]
