"""Foresees revisions: which steps will replace a value, whatever route leads to them."""

from collections.abc import Iterable

from goalward._declarations.blueprint import Action, Blueprint, Need
from goalward._journal.payloads import Inputs
from goalward._kernel.attempts import Attempt
from goalward._kernel.board import Board
from goalward._kernel.revisions import ancestors

_NONE: frozenset[str] = frozenset()


class Lineage:
    """For each key, the keys that every way to a value of it has to read first."""

    def __init__(
        self, blueprint: Blueprint, board: Board, steps: list[Action], running: list[Attempt]
    ) -> None:
        self._blueprint, self._board = blueprint, board
        steps = [*steps, *(blueprint.steps[attempt.step] for attempt in running)]
        self._slots = frozenset(product.slot for step in steps for product in step.products)
        self._before: dict[str, frozenset[str]] = {}
        self.revised: dict[str, frozenset[str]] = {}
        if blueprint.has_loops:
            self._settle(steps)
            # A step that is under way has its inputs, so what they came from is known exactly.
            known = {a.step: self.behind(a.step, a.inputs, through_all=False) for a in running}
            for step in steps:
                read = known.get(step.name, _NONE) | (self._of_step(step) or _NONE)
                self.revised[step.name] = read & {product.slot for product in step.products}
        self.revisable = _NONE.union(*self.revised.values())

    def before(self, key: str) -> frozenset[str]:
        """The keys that are sure to be read on the way to this one."""
        return self._before.get(key, _NONE)

    def behind(self, step: str | None, inputs: Inputs, *, through_all: bool) -> frozenset[str]:
        """The keys by which some inputs, and the fresh values that they came from, were read."""
        found = ancestors(self._board, self._blueprint, step or "", inputs, through_all=through_all)
        return frozenset(key for keys, value in found for key in keys if key in value.keys)

    def _settle(self, steps: list[Action]) -> None:
        for key, values in self._board.fresh.items():
            newest = values[-1]
            self._before[key] = self._slots & self.behind(
                newest.step, newest.inputs, through_all=False
            )
        changed = True
        while changed:
            changed = False
            for step in steps:
                if (read := self._of_step(step)) is None:
                    continue
                for key in step.makes:
                    narrowed = self._before.get(key, read) & read
                    changed |= self._before.get(key) != narrowed
                    self._before[key] = narrowed

    def _of_step(self, step: Action) -> frozenset[str] | None:
        read: set[str] = set()
        for need in step.call.needs:
            # An optional value counts once it is there, as it is never planned for.
            if need.required or self._board.matching(need.keys):
                ways = list(self._ways(need))
                if not ways:
                    return None
                read |= _NONE if need.gathers else ways[0].intersection(*ways)
        return frozenset(read)

    def _ways(self, need: Need) -> Iterable[frozenset[str]]:
        present = self._board.matching(need.keys)
        # A union takes the newest, so what is there already decides which member it reads.
        keys = [key for key in need.keys if key in present[-1].keys] if present else need.keys
        return (self._before[key] | (self._slots & {key}) for key in keys if key in self._before)
