"""What a run that has come to a dead end could still do."""

from goalward._declarations.blueprint import Action, Need
from goalward._declarations.options import Claim
from goalward._declarations.targets import is_supplied, reachable_keys
from goalward._declarations.type_names import flag_key
from goalward._journal.payloads import ConditionEvaluated, Error
from goalward._journal.wording import listed, setback_word
from goalward._kernel.attempts import NO_PAST, Ended
from goalward._kernel.commitments import barred_steps
from goalward._kernel.gathering import Outlook, outlooks
from goalward._kernel.preconditions import Unevaluated, bind, has_news, runs_left, verdict
from goalward._kernel.state import RunState, Setup


def describe_setback(ended: Ended) -> list[str]:
    """What became of an attempt that has no result, in a line or, for a subagent, several."""
    error, step = ended.error or Error(message=""), ended.attempt.step
    first, *rest = f"{step} {setback_word(ended.status, error)}: {error['message']}".split("\n")
    place = f" ({error['where']})" if error.get("where") else ""
    return [first + place, *(f"  {line}" for line in rest)]


class Prospects:
    """Hopeful answers: each step that can still run is taken to go every way."""

    def __init__(self, run: RunState, setup: Setup) -> None:
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        steps = self._blueprint.steps
        self.goals = [steps[goal] for goal in run.target.steps if goal in steps]
        self.barred = barred_steps(run, setup)
        self.gaps = {name: self._gaps(steps[name]) for name in self._blueprint.all_needs}
        """For each reader of `All`, the producers that have not given their part."""
        self.reachable = reachable_keys(self._blueprint, self._usable(), run.board.fresh)

    def why_closed(self, step: Action) -> list[str]:
        """Why a step can't run again whatever its inputs, in lines. Empty if it can."""
        if step.name in self._setup.unavailable:
            return [f"{step.name} is left out: {self._setup.unavailable[step.name]}"]
        if closed := self._run.past.get(step.name, NO_PAST).closed:
            return describe_setback(closed)
        if not runs_left(self._run, step):
            inputs = bind(step.call.needs, self._run.board)
            unread = " for its newer input" * bool(inputs and has_news(self._run, step, inputs))
            limit = f"max_runs={step.options.max_runs}"
            return [f"{self.last_time(step)}, and has no runs left{unread} ({limit})"]
        if step.name in self.barred:
            return [f"{step.name} can't start: {self.barred[step.name]}"]
        return []

    def last_time(self, step: Action) -> str:
        """What came of a step's latest run."""
        returns, board = self._run.past.get(step.name, NO_PAST).returns, self._run.board
        if not returns:
            return f"{step.name} has started"
        ids = [id for id in returns[-1].values if id]
        if not ids:
            return f"{step.name} {'returned None' if returns[-1].status == 'empty' else 'has run'}"
        made = listed(board.values[id].record["type"] for id in ids)
        state = board.retired.get(ids[0])
        return f"{step.name} returned {made}" + (f", now {state}" if state else "")

    def verdict(self, claim: Claim) -> ConditionEvaluated | None:
        """The journal's verdict on a condition or flag, if it has one."""
        try:
            return verdict(self._run, self._blueprint, claim.name)
        except Unevaluated:
            return None

    def posters(self, claim: Claim) -> list[Action]:
        """The steps that post a claim. Those that post its opposite are no way to it."""
        steps = self._blueprint.producers.get(flag_key(claim.name), ())
        return [step for step in steps if claim in step.options.post]

    def suffices(self) -> bool:
        """Whether a goal would be in reach, if every step went every way."""
        return not set(self.goals).isdisjoint(self.startable())

    def startable(self) -> list[Action]:
        """The steps that could still run, and whose inputs could be made."""
        return [s for s in self._usable() if is_supplied(self._blueprint, s, self.reachable)]

    def _usable(self) -> list[Action]:
        return [
            step
            for name, step in self._blueprint.steps.items()
            if not self.why_closed(step)
            and not any(self.why_closed(producer) for _, producer in self.gaps.get(name, ()))
            and not self._is_held_up(step)
        ]

    def _gaps(self, step: Action) -> list[tuple[Need, Action]]:
        try:
            gaps = list(outlooks(self._run, self._setup, step))
        except Unevaluated:
            return []
        lost = [gap for gap in gaps if gap[2] is not Outlook.COMING]
        is_ready = bind(step.call.needs, self._run.board) is not None
        return [gap[:2] for gap in lost or (gaps if is_ready else ())]

    def _is_held_up(self, step: Action) -> bool:
        posters = (self.posters(claim) for claim in step.options.pre if self._is_false(claim))
        if any(all(map(self.why_closed, each)) for each in posters):
            return True
        inputs = bind(step.call.needs, self._run.board)
        return inputs is not None and not has_news(self._run, step, inputs)

    def _is_false(self, claim: Claim) -> bool:
        found = self.verdict(claim)
        return found is not None and found.get("holds") is not claim.holds
