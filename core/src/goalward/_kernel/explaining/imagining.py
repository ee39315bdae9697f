"""Whether a run would have a plan, if some things about it were different."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

from goalward._declarations.blueprint import Action
from goalward._declarations.errors import NoPlan, SearchLimit
from goalward._declarations.options import Claim
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import is_name_key, label
from goalward._declarations.values import Record
from goalward._journal.payloads import UndoRequested
from goalward._kernel import reports
from goalward._kernel.attempts import Past
from goalward._kernel.board import Board, Value
from goalward._kernel.commitments import discarded_by
from goalward._kernel.encoding.encoder import claimed, hopeful_problem
from goalward._kernel.fold_undo import take_back
from goalward._kernel.preconditions import is_left_out, reaching, runs_left
from goalward._kernel.state import RunState, Setup
from goalward.planning import Plan, Problem, find_plan, with_gathering

# The work for one question and for all, in facts that operators name. An engine's workflow may not
# block for long.
_WORK, _WORK_IN_ALL, _WORK_A_TRIAL = 40_000, 80_000, 400
_SEARCH = 30_000
_MOST_PROVISOS_DROPPED = 3


class Repair(NamedTuple):
    """One difference, `of` a key, a step or a condition.

    It may `give` a value, `retry` a closed step, `retest` a condition that raised, `equip` a step
    with its model or tools, allow it more `runs`, `forget` that it ran, or `waive` its `claim`.
    """

    kind: Literal["give", "retry", "retest", "equip", "runs", "forget", "waive"]
    of: str
    claim: Claim | None = None


class Trial(NamedTuple):
    """A plan that some repairs allow, and the claims that it could take either way."""

    plan: Plan
    problem: Problem
    untested: list[Claim]


class Imagination:
    """Tries repairs on copies of a run, until its work is spent. It calls no user code."""

    def __init__(self, run: RunState, setup: Setup, undo: UndoRequested | None = None) -> None:
        self._run, self._setup, self._undo = run, setup, undo
        self._known: dict[frozenset[Repair], Trial | None] = {}
        self._work, self._limit = 0, _WORK

    @property
    def is_spent(self) -> bool:
        """Whether it is time to settle for what has been found."""
        return self._work > self._limit

    def renew(self) -> None:
        """Allow more work, for another question."""
        self._limit = min(self._work + _WORK, _WORK_IN_ALL)

    def trial(self, repairs: Collection[Repair]) -> Trial | None:
        """A plan under some repairs. With an `undo` to come, there must be one after that too."""
        if (key := frozenset(repairs)) not in self._known:
            found = self._try(repairs, None)
            self._known[key] = self._try(repairs, self._undo) if found and self._undo else found
        return self._known[key]

    def provisos(self, trial: Trial) -> list[Claim]:
        """How untested conditions have to turn out, less those that may go either way."""
        relied_on, made = list[Claim](), set[str]()
        for operator in trial.plan.operators:
            facts = operator.needs - made
            relied_on += (c for c in trial.untested if claimed(c) in facts and c not in relied_on)
            made |= operator.adds
        free: list[Claim] = []
        for claim in relied_on[:_MOST_PROVISOS_DROPPED]:
            ways = [(c, c.opposite) if c in (*free, claim) else (c,) for c in relied_on]
            if all(_has_plan_given(trial, claims) for claims in product(*ways)):
                free.append(claim)
        return [claim for claim in relied_on if claim not in free]

    def _try(self, repairs: Collection[Repair], undo: UndoRequested | None) -> Trial | None:
        self._work += _WORK_A_TRIAL
        setup, run = _setup_with(self._setup, repairs), _run_with(self._run, repairs, undo)
        if not _give(run, setup, [repair.of for repair in repairs if repair.kind == "give"]):
            return None
        if not _is_within_sight(run, setup):
            return None
        problem, untested = hopeful_problem(run, setup)
        self._work += sum(
            24 + len(o.needs) + len(o.adds) + len(o.removes) // 4 for o in problem.operators
        )
        for gathering in with_gathering(problem):
            try:
                return Trial(find_plan(gathering, _SEARCH), gathering, untested)
            except NoPlan:
                continue
            except SearchLimit:
                self._work += _SEARCH
        return None


def _is_within_sight(run: RunState, setup: Setup) -> bool:
    """Whether values alone could lead to a goal. Most trials fail on this, and need no encoding."""
    blueprint, goals = setup.blueprint, run.target.steps
    routes = blueprint.routes(goals)
    steps = [s for s in routes if runs_left(run, s) and not is_left_out(run, setup, s.name)]
    keys = reachable_keys(blueprint, steps, [*run.board.fresh, *run.board.kept])
    ready = (step.name in goals and is_supplied(blueprint, step, keys) for step in steps)
    return any(ready) or any(reaching(run, goal) for goal in goals)


def _has_plan_given(trial: Trial, claims: Iterable[Claim]) -> bool:
    problem = trial.problem
    start = problem.start.difference(map(claimed, trial.untested)).union(map(claimed, claims))
    try:
        find_plan(Problem(problem.operators, start, problem.goal), _SEARCH)
    except (NoPlan, SearchLimit):
        return False
    return True


def _setup_with(setup: Setup, repairs: Collection[Repair]) -> Setup:
    blueprint, changed = setup.blueprint, dict[str, Action]()
    for kind, name, claim in repairs:
        if kind in ("runs", "waive"):
            options = (step := changed.get(name, blueprint.steps[name])).options
            pre = tuple(each for each in options.pre if each != claim)
            max_runs = options.max_runs + 2 * (kind == "runs")
            changed[name] = replace(step, options=replace(options, pre=pre, max_runs=max_runs))
    if changed:
        blueprint = replace(blueprint, steps={**blueprint.steps, **changed}, _routes={})
    lacking = {n: why for n, why in setup.unavailable.items() if Repair("equip", n) not in repairs}
    return setup._replace(blueprint=blueprint, unavailable=lacking)


def _run_with(run: RunState, repairs: Collection[Repair], undo: UndoRequested | None) -> RunState:
    board, past = run.board, dict[str, Past]()
    for name, old in run.past.items():
        if Repair("forget", name) not in repairs:
            is_open = Repair("retry", name) in repairs
            past[name] = replace(old, closed=None if is_open else old.closed)
    copy = Board(
        {**board.values},
        {key: [*values] for key, values in board.fresh.items()},
        {**board.retired},
        board.kept,
        board.readers,
    )
    verdicts = {n: v for n, v in run.verdicts.items() if Repair("retest", n) not in repairs}
    run = replace(run, board=copy, past=past, verdicts=verdicts, queue=[])
    if undo:
        copy.retire((), undo["stale"])
        take_back(run, [*undo["again"], *run.owed])
        run.holds = {id: hold for id, hold in run.holds.items() if id not in undo["attempts"]}
    return run


def _give(run: RunState, setup: Setup, keys: list[str]) -> bool:
    """Add values as a resume does. Gives whether it would accept them."""
    if not keys:
        return True
    records = [_stand_in(run, setup, key) for key in keys]
    data = reports.resumed(run, setup.blueprint, records, None)
    if discarded_by(run, setup, {*data["replaces"], *data["stale"]}):
        return False
    starts = (ended.attempt.order for ended in run.history)
    order = 1 + max((*starts, *(value.order for value in run.board.values.values())), default=0)
    for place, record in enumerate(records):
        run.board.add(Value(f"imagined.{place}", order, record, place=place))
    run.board.retire(data["replaces"], data["stale"])
    take_back(run, data.get("again", ()))
    return True


def _stand_in(run: RunState, setup: Setup, key: str) -> Record:
    """A value unlike any other, with the keys that others of its kind have."""
    made = (p.keys for step in setup.blueprint.producers.get(key, ()) for p in step.products)
    alike = (*(value.keys for value in run.board.fresh.get(key, ())), *made)
    is_named = is_name_key(key)
    keys = next((each for each in alike if (key in each if is_named else key == each[0])), [key])
    keys = [each for each in keys if is_named or not is_name_key(each)]
    record: Record = {"type": keys[0], "data": {"imagined": key}, "keys": keys}
    return {**record, "name": label(key)} if is_named else record
