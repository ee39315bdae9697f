"""`All[T]` is complete: its reader doesn't start while a producer's value is missing."""

from collections.abc import Iterator
from enum import Enum, auto

from goalward._declarations.blueprint import Action, Need
from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key
from goalward._kernel.attempts import NO_PAST
from goalward._kernel.commitments import barred_steps
from goalward._kernel.preconditions import bind, has_news, runs_left, verdict
from goalward._kernel.state import RunState, Setup

# A longer chain of steps that have yet to run is taken to be on its way.
_DEEPEST = 200


class Outlook(Enum):
    """Whether a step will give its value, from the best case to the worst."""

    READY = auto()
    COMING = auto()
    LOST_UNLESS_MOOT = auto()
    LOST = auto()
    MOOT = auto()


def why_incomplete(run: RunState, setup: Setup, step: Action, is_ordered: bool) -> str | None:
    """Why a step can't be given every value that it takes through `All`, if it can't.

    Where the order of steps `is_ordered` by a pattern, a producer that it passes by is no gap.
    """
    for need, producer, outlook in outlooks(run, setup, step):
        if outlook is not Outlook.COMING:
            return f"it needs every {need}, and {producer.name} has given none"
        if not is_ordered:
            return f"it needs every {need}, and {producer.name} has yet to run"
    return None


def lost_producers(run: RunState, setup: Setup, step: Action) -> list[Action]:
    """The producers whose values an `All` of a step lacks, whatever else is run."""
    return [
        producer for _, producer, outlook in outlooks(run, setup, step) if outlook is Outlook.LOST
    ]


def outlooks(run: RunState, setup: Setup, step: Action) -> Iterator[tuple[Need, Action, Outlook]]:
    """The producers whose values an `All` of a step lacks."""
    survey = _Survey(run, setup, step)
    for need in setup.blueprint.all_needs.get(step.name, ()):
        for producer in survey.makers(need.keys):
            if (outlook := survey.of_producer(producer)) is not Outlook.MOOT:
                yield need, producer, outlook


class _Survey:
    """What can still come of the steps before one reader."""

    def __init__(self, run: RunState, setup: Setup, reader: Action) -> None:
        self._run, self._setup, self._blueprint, self._reader = run, setup, setup.blueprint, reader
        self._later = self._blueprint.downstream(reader.name)
        self._barred = barred_steps(run, setup)
        self._known = {reader.name: Outlook.MOOT}

    def makers(self, keys: tuple[str, ...]) -> list[Action]:
        found = (step for key in keys for step in self._blueprint.producers.get(key, ()))
        return [step for step in dict.fromkeys(found) if step is not self._reader]

    def of_producer(self, step: Action) -> Outlook:
        returns, board = self._run.past.get(step.name, NO_PAST).returns, self._run.board
        is_stale = bool(returns) and any(
            board.retired.get(id or "") == "stale" for id in returns[-1].values
        )
        if returns and not is_stale and not self._has_failed(step):
            return Outlook.MOOT
        outlook = self._of_step(step)
        if is_stale and not (runs_left(self._run, step) or self._is_kept(step)):
            outlook = _once_lost(self._of_inputs(step))
        # Steps that feed each other can't each wait for the other.
        is_mutual = outlook is Outlook.COMING and step.name in self._later
        return Outlook.MOOT if is_mutual else outlook

    def _of_step(self, step: Action, depth: int = 0) -> Outlook:
        if step.name not in self._known:
            self._known[step.name] = Outlook.MOOT  # for any circle that leads back to it
            self._known[step.name] = (
                self._judge(step, depth) if depth < _DEEPEST else Outlook.COMING
            )
        return self._known[step.name]

    def _judge(self, step: Action, depth: int) -> Outlook:
        run = self._run
        if step.name in run.by_step:
            return Outlook.COMING
        if self._has_failed(step):
            return Outlook.LOST
        is_declined = run.past.get(step.name, NO_PAST).closed
        if is_declined or step.name in self._barred or not runs_left(run, step):
            return Outlook.MOOT
        outlook = self._of_inputs(step, depth)
        if step.name in self._setup.unavailable:
            return _once_lost(outlook)
        if outlook is Outlook.READY:
            inputs = bind(step.call.needs, run.board) or {}
            return Outlook.COMING if has_news(run, step, inputs) else Outlook.MOOT
        return outlook

    def _of_inputs(self, step: Action, depth: int = 0) -> Outlook:
        """The worst outlook among its needs and preconditions."""
        needs = (need for need in self._blueprint.needs_of(step) if need.required)
        missing = [need.keys for need in needs if bind([need], self._run.board) is None]
        parts = [self._best(self.makers(keys), depth) for keys in missing]
        if Outlook.MOOT not in parts:
            parts += (self._of_claim(step, claim, depth) for claim in step.options.pre)
        return max(parts, key=_rank, default=Outlook.READY)

    def _of_claim(self, step: Action, claim: Claim, depth: int) -> Outlook:
        test = self._blueprint.conditions.get(claim.name)
        if test and test.call.needs_ai and step.name in self._setup.unavailable:
            return Outlook.READY  # It may be the condition that lacks its model.
        if (found := verdict(self._run, self._blueprint, claim.name)) is None:
            return Outlook.READY  # Its inputs are among the step's needs.
        if "error" in found:
            return Outlook.LOST
        if found["holds"] is claim.holds:
            return Outlook.READY
        posters = (s for s in self.makers((flag_key(claim.name),)) if claim in s.options.post)
        return self._best(list(posters), depth)

    def _best(self, makers: list[Action], depth: int) -> Outlook:
        return min((self._of_step(s, depth + 1) for s in makers), key=_rank, default=Outlook.MOOT)

    def _has_failed(self, step: Action) -> bool:
        closed = self._run.past.get(step.name, NO_PAST).closed
        return closed is not None and closed.status != "declined"

    def _is_kept(self, step: Action) -> bool:
        kept = (value for key in step.makes for value in self._run.board.kept.get(key, ()))
        return any(value.step == step.name for value in kept)


def _once_lost(inputs: Outlook) -> Outlook:
    """For a step that can't run. Until its inputs are there, it may turn out not to apply."""
    return {Outlook.READY: Outlook.LOST, Outlook.COMING: Outlook.LOST_UNLESS_MOOT}.get(
        inputs, inputs
    )


def _rank(outlook: Outlook) -> int:
    return outlook.value
