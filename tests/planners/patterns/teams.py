"""An agent for each pattern, whose steps all report to one function before they return."""

from goalward import Agent, All, Subagent
from goalward_patterns import Conditional, Loop, P2p, Parallel, Voting
from tests.core.kit import aim, check, step
from tests.planners.patterns.parts import Draft, Note, Report, Review, Topic

NAMES = "sequence parallel map loop conditional voting debate bdi blackboard p2p".split()  # noqa: SIM905


def team(name, report):
    """Each takes a `Topic`, and returns a `Report` that depends on every step before it."""

    def act(name, needs, returns, number, declare=step, **options):
        async def body(*inputs):
            await report(f"{name}{inputs}")
            return returns(n=number(*inputs))

        return declare(name, needs, returns, body, **options)

    def digits(notes):
        return int("".join(str(note.n) for note in notes or ()) or 0)

    def top(notes):
        return max((note.n for note in notes or ()), default=0)

    write = act("write", [Topic], Draft, lambda _: 1)
    review = act("review", [Draft], Review, lambda d: (5, 7, 6, 0)[d.n - 1], max_runs=3)
    revise = act("revise", [Draft, Review], Draft, lambda d, _: d.n + 1, max_runs=3)
    publish = act("publish", [Draft, Review], Report, lambda d, r: d.n * 10 + r.n, aim, value=1)
    good = check("good", [Review], lambda review: review.n == 6)
    notes = [act(f"note{n}", [Topic], Note, lambda _, n=n: 1 + n % 2) for n in range(3)]
    gather = act("gather", [All[Note]], Report, digits, aim)
    talkers = [
        act(f"talk{n}", [Topic, All[Note] | None], Note, lambda _, h, n=n: top(h) + n, max_runs=3)
        for n in (1, 2)
    ]
    split = step("split", [Topic], list[Draft], lambda _: [Draft(n=n) for n in (3, 1, 3, 2)])
    reader = Agent("Reader", [act("read", [Draft], Note, lambda draft: draft.n, aim)])
    small = check("small", [Draft], lambda draft: draft.n < 5)
    branches = [act(f"if{n}", [Draft], Note, lambda _, n=n: n, pre="small") for n in (1, 2)]
    enough = check("enough", [All[Note]], lambda notes: top(notes) > 4)
    planner, steps = {
        "sequence": ("sequence", [write, review, notes[0], publish]),
        "parallel": ("parallel", [*notes, gather]),
        "map": (Parallel(each="Reader", over=list[Draft], limit=2), [split, gather]),
        "loop": (
            Loop(steps=["review", "revise"], best=Review, key=lambda review: review.n),
            [write, review, revise, publish],
        ),
        "conditional": (Conditional(default="note0"), [write, small, *branches, notes[0], gather]),
        "voting": (Voting(quorum=3), [*notes, act("tell", [Note], Report, lambda n: n.n, aim)]),
        "debate": ("debate", [*talkers, gather]),
        "bdi": ("bdi", [write, review, publish, act("jot", [Draft], Note, lambda _: 0, aim)]),
        "blackboard": (
            "blackboard",
            [
                write,
                review,
                revise,
                good,
                act("end", [Draft], Report, lambda d: d.n, aim, pre="good"),
            ],
        ),
        "p2p": (P2p(until="enough"), [*talkers, enough, gather]),
    }[name]
    subagents = [Subagent(reader, max_runs=4)] * (name == "map")
    return Agent(name, steps, planner=planner, subagents=subagents)
