"""What planning costs on generated agents with conditions, unions and revisions."""

import gc
import time

from pydantic_core import to_json

from goalward import Platform, Status
from goalward_goap import Goap
from tests.planners import shapes

PLANNERS = [
    *("goap", "hybrid", "utility", "bdi", "blackboard"),
    *("conditional", "loop", "p2p", "parallel", "sequence"),
]
KINDS = ("plain", "condition", "union")
SHORT, LONG, TARGET = 20, 200, 15


async def cost_of_a_chain(length, kind, planner):
    """The least CPU seconds of three first runs, each of a new agent, and the journal's bytes."""
    seconds = []
    for _ in range(3):
        agent, given = shapes.chain(length, kind, planner, value=1)
        async with Platform() as platform:
            assert platform.planners  # Plugins load before the clock starts.
            gc.collect()
            began = time.process_time()
            run = await platform.run(agent, given)
            seconds.append(time.process_time() - began)
        assert run.status is Status.COMPLETED, run.explain()
    return min(seconds), sum(len(to_json(event.data)) for event in run.events)


async def chains():
    print("| Planner | Plain | Conditions | Unions | Journal, at most |\n|---|--:|--:|--:|--:|")
    worst = 0
    for planner in PLANNERS:
        cells, journal = [], 0
        for kind in KINDS:
            if planner == "conditional" and kind != "condition":
                cells.append("-")
                continue
            short, long = [await cost_of_a_chain(n, kind, planner) for n in (SHORT, LONG)]
            cells.append(f"{long[0] / short[0]:.1f}")
            journal = max(journal, long[1] / short[1])
            worst = max(worst, journal, long[0] / short[0])
        print(f"| `{planner}` | {' | '.join(cells)} | {journal:.1f} |", flush=True)
    print(f"\nThe target, at most {TARGET}, is {'met' if worst <= TARGET else 'missed'}.\n")


class Timed:
    """GOAP, with the CPU seconds of each decision, over all the times that it is asked for one."""

    needs_goals = True

    def __init__(self):
        self.seconds = [0]

    async def decide(self, situation):
        began = time.process_time()
        try:
            decision = await Goap().decide(situation)
        finally:
            self.seconds[-1] += time.process_time() - began
        self.seconds.append(0)
        return decision


async def editors():
    print("| Checks | Plans | Proved cheapest | Slowest decision |\n|--:|--:|--:|--:|")
    for checks in (20, 50, 100):
        planner, plans = Timed(), []
        for seed, faults in enumerate((3, 2, 4, 6)):
            gc.collect()
            async with Platform() as platform:
                run = await platform.run(*shapes.editor(checks, faults, seed), planner=planner)
            assert run.result == 0
            plans += (event.data["plan"] for event in run.events if "plan" in event.data)
        proved = sum(plan["optimal"] for plan in plans)
        print(f"| {checks} | {len(plans)} | {proved} | {max(planner.seconds):.2f} s |", flush=True)
    print()


async def report():
    await editors()
    await chains()
