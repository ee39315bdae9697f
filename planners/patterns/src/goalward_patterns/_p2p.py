"""Peers that wake each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goalward.planning import Decision, Outline
from goalward_patterns import _faults as faults
from goalward_patterns._frame import Frame
from goalward_patterns._news import halt_at_the_limit, has_news
from goalward_patterns._stage import Pattern, Stage
from goalward_patterns._wiring import actions_of, downstream, goal_conditions, places_in
from goalward_patterns._words import listed


@dataclass(frozen=True, kw_only=True)
class P2p(Pattern):
    """Starts every ready peer at once, and again when another has something new for it.

    It ends when `until` holds, by default the goal's `pre`, or when nothing changes. By default the
    `peers` are every step but the goals.
    """

    peers: Sequence[str] | None = None
    until: str | None = None

    def __post_init__(self) -> None:
        faults.require_names("peers", self.peers)
        faults.require_name("until", self.until)

    def check(self, outline: Outline) -> Iterator[str]:
        """Too few peers, or a condition that they can't change."""
        if misnamed := list(faults.misnamed(outline, "peers", self.peers)):
            yield from misnamed
        elif len(peers := self._peers(outline)) < 2:
            yield f"It takes two peers or more, and has {len(peers)}. Add an @action or a subagent."
        else:
            yield from faults.unfit_until(outline, self.until, peers)

    def _peers(self, outline: Outline) -> tuple[str, ...]:
        return actions_of(outline) if self.peers is None else tuple(self.peers)

    def _next(self, stage: Stage) -> Decision:
        peers = self._peers(stage.outline)
        frame = Frame(stage, peers)
        if "ending" not in stage.notes and (
            decision := frame.prepare("the peers") or self._go_on(stage, peers)
        ):
            return decision
        return frame.close(stage.notes["ending"])

    def _go_on(self, stage: Stage, peers: tuple[str, ...]) -> Decision | None:
        """Wake some peers, or note why it is over."""
        outline, running = stage.outline, stage.running
        places = places_in(peers)
        until = [self.until] if self.until else goal_conditions(outline, peers)
        if until and any(name in places for name in stage.returns) and stage.holds(*until):
            if running:
                return stage.wait(
                    f"{listed(until)} holds, unless {listed(running, 'or')} changes that"
                )
            stage.notes["ending"] = f"The peers went on until {listed(until)} held."
            return None
        # A peer waits for those that could still change its inputs, so timing can't choose them.
        unsettled = downstream(outline, running).union(running)
        able = {step.name for step in stage.situation.supplied} - unsettled - stage.left_out
        peers_able = sorted(filter(places.__contains__, able), key=places.__getitem__)
        if due := [name for name in peers_able if has_news(stage, name)]:
            sees = stage.blackboard if running or due[1:] else None
            return stage.start(due, f"there is news for {listed(due)}", sees=sees)
        if running:
            return stage.wait(f"{listed(running)} may have news for the others")
        awake = [name for name in peers if has_news(stage, name)]
        stage.halt_if_left_out(awake)
        halt_at_the_limit(stage, awake)
        unmet = f", though {listed(until)} doesn't hold" if until else ""
        stage.notes["ending"] = f"Nothing changes any more{unmet}."
        return None
