"""Measures `solve` beside Fast Downward (A*, LM-cut, stubborn sets), and prints a Markdown table.

    python -m tests.benchmarks.search [--tasks DIR]

Fast Downward comes from the `up-fast-downward` package. Its figure is the search time that it
reports, without translation or start-up. Ours is the processor time of the whole `solve` call.
"""

import argparse
import gc
import gzip
import json
import re
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from goalward import NoPlan
from goalward.planning import Operator, Problem
from goalward_goap import solve

if not __package__:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.planners.goap import brute_force, tasks

SEARCH = "astar(lmcut(), pruning=atom_centric_stubborn_sets())"
COST_SCALE = 1000
UNSOLVABLE = (10, 11, 12)
OUT_OF_TIME = (23, 24)


class Result(NamedTuple):
    cost: float | None
    seconds: float


class Row(NamedTuple):
    name: str
    operators: int
    ours: Result
    theirs: Result | None
    references: list[float | None]

    @property
    def verdict(self):
        if not self.references:
            return "unchecked"
        return "yes" if all(cost == self.ours.cost for cost in self.references) else "NO"


def generated():
    """Each task with its name, and the costs that it is known to have."""
    for size in (24, 60, 120, 300, 500, 1000):
        yield f"catalogue-{size}", tasks.catalogue(size, 1), []
    for size in (200, 1000, 8000):
        yield f"services-{size}", tasks.services(size, size), []
    for parts in (8, 16):
        yield f"sessions-{parts}", tasks.sessions(parts, 1), []
    yield "chain-200", tasks.chain(200), [200]
    yield "fan-in-200", tasks.fan_in(200), [201]
    yield "distracted-12", tasks.distracted(12), [1]
    yield "dead-end-30", tasks.dead_end(30), [None]


def stored(folder):
    for path in sorted(folder.glob("*.json.gz")):
        data = json.loads(gzip.decompress(path.read_bytes()))
        known = [data["optimal_cost"]] if "optimal_cost" in data else []
        yield path.name.removesuffix(".json.gz"), as_problem(data), known


def as_problem(data):
    parents = data.get("supertypes", {})

    def with_ancestors(facts):
        found = new = set(facts)
        while new := {parents.get(fact) for fact in new} - found - {None}:
            found |= new
        return found

    operators = [
        Operator(o["name"], o["needs"], with_ancestors(o["adds"]), o["cost"], o.get("removes", ()))
        for o in data["operators"]
    ]
    return Problem(operators, with_ancestors(data["start"]), data["goal"])


def run_solve(problem):
    gc.collect()
    began = time.process_time()
    try:
        plan = solve(problem, exact=True)
    except NoPlan:
        return Result(None, time.process_time() - began)
    seconds = time.process_time() - began
    brute_force.replay(plan, problem)
    return Result(plan.cost, seconds)


def installed_downward():
    spec = find_spec("up_fast_downward")
    return Path(spec.origin).parent / "downward" if spec else None


def run_downward(problem, home, timeout):
    """Fast Downward's result, or None if it runs out of time."""
    with TemporaryDirectory() as folder:
        for name, text in zip(("domain.pddl", "task.pddl"), as_pddl(problem), strict=True):
            Path(folder, name).write_text(text)
        command = [sys.executable, home / "fast-downward.py", "--search-time-limit", f"{timeout}s"]
        command += ["domain.pddl", "task.pddl", "--search", SEARCH]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode in OUT_OF_TIME:
        return None
    if done.returncode not in (0, *UNSOLVABLE):
        raise RuntimeError(f"Fast Downward failed:\n{done.stdout[-2000:]}\n{done.stderr}")
    cost = re.search(r"Plan cost: (\d+)", done.stdout)
    seconds = re.search(r"Search time: ([\d.e-]+)s", done.stdout)
    return Result(int(cost[1]) / COST_SCALE if cost else None, float(seconds[1]) if seconds else 0)


def as_pddl(problem):
    needed = problem.goal.union(*(o.needs | o.forbids for o in problem.operators))
    atom = {fact: f"(f{at})" for at, fact in enumerate(sorted(needed))}

    def literals(true, false=frozenset()):
        negated = [f"(not {atom[fact]})" for fact in sorted(false & needed)]
        return " ".join([*(atom[fact] for fact in sorted(true & needed)), *negated])

    actions = "\n".join(
        f"(:action a{at} :parameters () :precondition (and {literals(o.needs, o.forbids)}) :effect "
        f"(and {literals(o.adds, o.removes)} (increase (total-cost) {round(o.cost * COST_SCALE)})))"
        for at, o in enumerate(problem.operators)
    )
    domain = (
        "(define (domain d) (:requirements :strips :negative-preconditions :action-costs) "
        f"(:predicates {literals(needed)}) (:functions (total-cost))\n{actions})"
    )
    task = (
        f"(define (problem p) (:domain d) (:init {literals(problem.start)} (= (total-cost) 0)) "
        f"(:goal (and {literals(problem.goal)})) (:metric minimize (total-cost)))"
    )
    return domain, task


def measure(name, problem, known, home, timeout):
    ours = run_solve(problem)
    theirs = run_downward(problem, home, timeout) if home else None
    return Row(
        name, len(problem.operators), ours, theirs, known + ([theirs.cost] if theirs else [])
    )


def times(ours, theirs):
    ratio = f"{ours / theirs:.2f}" if theirs else "-"
    return f"{ours * 1000:.1f} | {'-' if theirs is None else f'{theirs * 1000:.1f}'} | {ratio}"


def as_line(row):
    cost = "no plan" if row.ours.cost is None else f"{row.ours.cost:g}"
    timing = times(row.ours.seconds, row.theirs.seconds if row.theirs else None)
    return f"| {row.name} | {row.operators} | {cost} | {row.verdict} | {timing} |"


def as_total(rows):
    both = [row for row in rows if row.theirs]
    timing = times(sum(row.ours.seconds for row in both), sum(row.theirs.seconds for row in both))
    return f"| **The {len(both)} that both finish** | | | | {timing} |"


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=Path, metavar="DIR", help="a folder of *.json.gz tasks")
    parser.add_argument("--timeout", type=int, default=5, help="Fast Downward's seconds a task")
    parser.add_argument("--disguise", type=int, metavar="SEED", help="shuffle and rename each task")
    options = parser.parse_args(argv)
    if options.tasks and not any(options.tasks.glob("*.json.gz")):
        parser.error(f"{options.tasks} has no *.json.gz files")
    return options


def main(argv=None):
    """Print the table. Returns 1 if any cost differs from a known one, otherwise 0."""
    options, home, rows = parse(argv), installed_downward(), []
    print("| Task | Operators | Cost | Optimal | solve, ms | Fast Downward, ms | Ratio |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for name, task, known in stored(options.tasks) if options.tasks else generated():
        problem = task if options.disguise is None else tasks.disguised(task, options.disguise)
        rows.append(measure(name, problem, known, home, options.timeout))
        print(as_line(rows[-1]), flush=True)
    print(as_total(rows) if home else "\nInstall up-fast-downward to compare with Fast Downward.")
    return int(any(row.verdict == "NO" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
