"""A run's situation as a planning problem, with an operator for each way that a step can go."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from goalward._declarations.blueprint import Action, Branch, Target
from goalward._declarations.options import Claim
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import flag_key
from goalward._kernel.attempts import NO_PAST, Attempt
from goalward._kernel.commitments import barred_steps, board_for_planning, reached_goal
from goalward._kernel.encoding.grounding import Grounding, Supply
from goalward._kernel.encoding.loops import loop_guards
from goalward._kernel.encoding.run_limits import Allowance, Way, with_limits_on_runs
from goalward._kernel.gathering import lost_producers
from goalward._kernel.preconditions import (
    Unevaluated,
    bind,
    has_news,
    holds,
    is_left_out,
    runs_left,
)
from goalward._kernel.state import RunState, Setup
from goalward.planning import Operator, Problem

_REACHED = "the goal is reached"


def encode_problem(
    run: RunState,
    setup: Setup,
    target: Target,
    after: tuple[str, ...],
    cost_of: Callable[[Action], float],
) -> Problem:
    """The task of reaching a target, once the steps of `after` ran. May raise `Unevaluated`."""
    return _Encoder(run, setup, target, after, cost_of).problem()


def hopeful_problem(run: RunState, setup: Setup) -> tuple[Problem, list[Claim]]:
    """The task with equal costs, in which some claims hold since they have yet to be tested."""
    encoder = _Encoder(run, setup, run.target, (), lambda _: 1, is_hopeful=True)
    return encoder.problem(), encoder.untested


def claimed(claim: Claim) -> str:
    """The fact that a claim about a condition holds."""
    return f"{claim.name} is {'true' if claim.holds else 'false'}"


def _ran(step: str) -> str:
    return f"{step} has run"


def _unended(step: str) -> str:
    return f"{step} is running"


class _Encoder:
    def __init__(
        self,
        run: RunState,
        setup: Setup,
        target: Target,
        after: tuple[str, ...],
        cost_of: Callable[[Action], float],
        *,
        is_hopeful: bool = False,
    ) -> None:
        self._passed_over = (Unevaluated,) if is_hopeful else ()
        self._routes = setup.blueprint.routes((*target.steps, *after))
        gatherers = (step for step in self._routes if step.name in setup.blueprint.all_needs)
        self._barred = set(barred_steps(run, setup))
        for step in gatherers:
            with suppress(*self._passed_over):
                self._barred.update([step.name] if lost_producers(run, setup, step) else ())
        if run.commitments:
            run = replace(run, board=board_for_planning(run, setup))
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        self._target, self._after, self._cost_of = target, after, cost_of
        self._running = {attempt.step: attempt for attempt in self._under_way()}
        self._steps = self._steps_that_can_serve()
        conditions = self._blueprint.conditions
        self._wanted = dict.fromkeys(
            claim for step in self._steps for claim in step.options.pre if claim.name in conditions
        )
        self.untested: list[Claim] = []
        # This comes before the heavy work, all of which is lost if a condition lacks its verdict.
        self._holding = [claim for claim in self._wanted if self._may_hold(claim)]
        self._facts = Grounding(self._blueprint, run.board, self._steps, self._running.values())
        self._reading = {n: self._facts.supply_of(a).roots for n, a in self._running.items()}
        self._awaits = {step.name: self._producers_to_await(step) for step in self._steps}
        self._awaited = {name for names in self._awaits.values() for name in names}

    def problem(self) -> Problem:
        allowances = {step.name: self._allowance(step) for step in self._steps}
        ways: list[Way] = []
        for step in self._routes:
            if attempt := self._running.get(step.name):
                supply = self._facts.supply_of(attempt)
                ways += [Way(self._end(step, b, supply), b, False) for b in step.branches]
            for supply in self._facts.supplies(step) if step.name in allowances else ():
                ways += [Way(self._start(step, b, supply), b, True) for b in step.branches]
        operators, start = with_limits_on_runs(ways, allowances)
        start.update(map(str, self._facts.start), map(_unended, self._running))
        start.update(map(claimed, self._holding))
        if any(reached_goal(self._run, self._blueprint, goal) for goal in self._target.steps):
            start.add(_REACHED)
        return Problem(operators, start, {_REACHED, *map(_ran, self._after)})

    def _may_hold(self, claim: Claim) -> bool:
        with suppress(*self._passed_over):
            return holds(self._run, self._blueprint, claim)
        self.untested.append(claim)
        return True

    def _under_way(self) -> Iterator[Attempt]:
        """The attempts on a route, with queued and supposed starts as if they had begun."""
        on_route = {step.name for step in self._routes}
        yield from (attempt for attempt in self._run.attempts.values() if attempt.step in on_route)
        for name in (*(request.step for request in self._run.queue), *self._after):
            if name in on_route:
                inputs = bind(self._blueprint.steps[name].call.needs, self._run.board)
                yield Attempt("", name, 0, inputs or {})

    def _runs_left(self, step: Action) -> int:
        attempt = self._running.get(step.name)
        return runs_left(self._run, step) - (attempt is not None and not attempt.id)

    def _steps_that_can_serve(self) -> list[Action]:
        run, blueprint = self._run, self._blueprint
        usable = [
            step
            for step in self._routes
            if self._runs_left(step) > 0
            and not (step.name in self._barred or is_left_out(run, self._setup, step.name))
        ]
        coming = [key for name in self._running for key in blueprint.steps[name].makes]
        keys = reachable_keys(blueprint, usable, [*run.board.fresh, *run.board.kept, *coming])
        return [step for step in usable if is_supplied(blueprint, step, keys)]

    def _producers_to_await(self, step: Action) -> list[str]:
        """Those of `All[…]` that have yet to make their part."""
        keys = [key for need in step.call.needs if need.gathers for key in need.keys]
        makers = (maker.name for key in keys for maker in self._blueprint.producers.get(key, ()))
        return [name for name in makers if name != step.name and not self._has_contributed(name)]

    def _has_contributed(self, name: str) -> bool:
        returns, retired = self._run.past.get(name, NO_PAST).returns, self._run.board.retired
        is_stale = returns and any(retired.get(id or "") == "stale" for id in returns[-1].values)
        return bool(returns) and not is_stale and name not in self._running

    def _outcome(self, step: Action, branch: Branch, supply: Supply) -> Operator:
        """What a branch of a step does, at no cost and with no preconditions."""
        hoped_for = {claimed(claim) for claim in self._claims_opened_by(step, branch)}
        adds = hoped_for.union(map(str, self._facts.gains(step, branch, supply)))
        made = {key for product in branch.products for key in product.keys}
        if step.name in self._target.steps and made.intersection(self._target.keys or made):
            adds.add(_REACHED)
        guesses = set(adds) if step.is_open else hoped_for
        if step.name in self._awaited or step.name in self._after:
            adds.add(_ran(step.name))
        removes = self._facts.losses(step, branch)
        # To rely on a condition, or to post it, is to give up its opposite.
        settled = (claim.opposite for claim in (*step.options.pre, *step.options.post))
        removes |= {claimed(claim) for claim in settled if claim in self._wanted}
        lost, is_final = removes - adds, step.is_irreversible
        return Operator(
            step.name,
            (),
            adds,
            0,
            lost,
            guesses=guesses,
            is_irreversible=is_final,
            outcome=branch.label,
        )

    def _end(self, step: Action, branch: Branch, supply: Supply) -> Operator:
        outcome, running = self._outcome(step, branch, supply), _unended(step.name)
        return replace(outcome, needs=frozenset({running}), removes=outcome.removes | {running})

    def _start(self, step: Action, branch: Branch, supply: Supply) -> Operator:
        conditions, facts = self._blueprint.conditions, self._facts.facts
        needs = [
            *map(str, supply.facts),
            *(claimed(c) for c in step.options.pre if c in self._wanted),
        ]
        unset = [c.name for c in step.options.pre if not c.holds and c.name not in conditions]
        forbids = [str(fact) for name in unset for fact in facts(flag_key(name))]
        if revised := self._facts.revised(step, branch):
            # It waits for the readers of what it replaces, whose results it then makes stale.
            forbids += (_unended(name) for name, roots in self._reading.items() if roots & revised)
        read = [key for n in self._blueprint.needs_of(step) if not n.gathers for key in n.keys]
        return replace(
            self._outcome(step, branch, supply),
            needs=frozenset([*needs, *map(_ran, self._after)]),
            cost=self._cost_of(step),
            forbids=frozenset(forbids + [_unended(step.name)] * (step.name in self._running)),
            reads=frozenset(str(fact) for key in read for fact in facts(key)),
            awaits=frozenset(map(_ran, self._awaits[step.name])),
        )

    def _claims_opened_by(self, step: Action, branch: Branch) -> Iterator[Claim]:
        """A new input may turn a condition either way; a revised one, only if that is its job.

        It is if the step names the condition, or ends a round of a loop that the condition guards.
        """
        revised = self._facts.revised(step, branch)
        made = {key for product in branch.products for key in product.keys}
        new = {key for p in branch.products if p.slot not in revised for key in p.keys}
        posted = {claim.name for claim in step.options.post}
        named = {claim.name for claim in step.options.pre}
        yield from (claim for claim in step.options.post if claim in self._wanted)
        for key in made:
            for name in self._blueprint.testers.get(key, ()):
                for claim in (Claim(name, True), Claim(name, False)):
                    if name in posted or claim not in self._wanted:
                        continue
                    is_new = key in new or name in named
                    if is_new or claim.opposite in loop_guards(self._blueprint, step, key):
                        yield claim

    def _allowance(self, step: Action) -> Allowance:
        inputs = bind(step.call.needs, self._run.board) or {}
        return Allowance(step, self._runs_left(step) > 1, not has_news(self._run, step, inputs))
