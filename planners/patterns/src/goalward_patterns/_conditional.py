"""The branches whose conditions hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from goalward.planning import Decision, Outline
from goalward_patterns._faults import misnamed, require_name
from goalward_patterns._frame import Frame
from goalward_patterns._stage import Halt, Pattern, Stage
from goalward_patterns._wiring import downstream, in_order, upstream
from goalward_patterns._words import listed


@dataclass(frozen=True, kw_only=True)
class Conditional(Pattern):
    """A branch is a step with `pre`. All that hold start together; if none does, `default`."""

    default: str | None = None

    def __post_init__(self) -> None:
        require_name("default", self.default)

    def check(self, outline: Outline) -> Iterator[str]:
        """No branch, or a default that is not a plain step."""
        yield from misnamed(outline, "default", [self.default])
        if (default := outline.steps.get(self.default or "")) and default.pre:
            yield f"The default, {self.default}, has a `pre`, so it is a branch. Remove that."
        if not any(step.pre for step in outline.steps.values()):
            yield 'There is no branch. Make a step one with pre="its_condition".'

    def _next(self, stage: Stage) -> Decision:
        branches = _branches(stage.outline)
        frame = Frame(stage, [*branches, *filter(None, [self.default])])
        if "taken" not in stage.notes:
            if preparing := frame.prepare("the branches"):
                return preparing
            # They are chosen once, as a branch may change what another's condition reads.
            chosen, stage.notes["reason"] = self._choose(stage, branches)
            stage.notes["taken"] = [name for name in in_order(stage.outline) if name in chosen]
            # Those of a choice that was made on another input.
            passed_by = {*branches, self.default or ""}.difference(chosen)
            stage.hide(entry.id for entry in stage.blackboard if entry.step in passed_by)
        taken, reason = stage.notes["taken"], stage.notes["reason"]
        if any(name in taken for name in stage.running):
            return stage.wait("a branch is under way")
        if due := [name for name in taken if name not in stage.returns]:
            for name in due:
                stage.require(name)
            return stage.start(due, reason)
        return frame.close(reason)

    def _choose(self, stage: Stage, branches: list[str]) -> tuple[list[str], str]:
        pre = {name: stage.outline.steps[name].pre for name in branches}
        for name, claims in pre.items():
            if not stage.holds(*claims) and not any(stage.holds(_opposite(c)) for c in claims):
                raise Halt(f"The condition of the branch {name} lacks its inputs.")
        if taken := [name for name, claims in pre.items() if stage.holds(*claims)]:
            held = (f"{name} ({listed(pre[name])})" for name in taken)
            return taken, f"The conditions hold for {listed(held)}."
        if self.default:
            reason = f"No branch's conditions hold, and the default is {self.default}."
            return [self.default], reason
        return [], "No branch's conditions hold, and there is no default."


@lru_cache(maxsize=256)
def _branches(outline: Outline) -> list[str]:
    """A guarded step that only follows a branch is not one itself."""
    guarded = [name for name, step in outline.steps.items() if step.pre]
    followers = set[str]()
    for name in guarded:
        if name not in followers:  # What follows a follower has been found already.
            followers |= downstream(outline, [name]) - upstream(outline, [name])
    return [name for name in guarded if name not in followers]


def _opposite(claim: str) -> str:
    return claim.removeprefix("not ") if claim.startswith("not ") else f"not {claim}"
