"""The choice of steps as an integer program, for HiGHS. Importing this module is slow."""

from collections.abc import Sequence
from math import gcd

import numpy as np
from highspy import Highs, HighsModelStatus, HighsVarType, kHighsInf

from goalward_goap._search.bound import Graph
from goalward_goap._search.task import PER_COST

# HiGHS works in floating point, and tells whole numbers apart only while they are modest.
_LARGEST_OBJECTIVE = 10**7


class Program:
    """A binary for each step: the goal and each chosen step's needs must have chosen producers.

    That lets steps supply each other in a circle, so it is solved in rounds that rule those out.
    """

    def __init__(
        self, graph: Graph, weights: Sequence[int], usable: Sequence[int], known: Sequence[int]
    ) -> None:
        self._graph, self._usable = graph, usable
        self._column = {step: at for at, step in enumerate(usable)}
        self._weights = _compact(weights)
        # Rounding down keeps the objective a lower bound; what it blurs takes further rounds.
        self._scale = self._weight(known) // _LARGEST_OBJECTIVE + 1
        self._highs = _binaries([self._weights[step] // self._scale for step in usable])
        start = set(graph.start)
        for fact in sorted(set(graph.goal) - start):
            self.require_one_of(graph.producers[fact])
        for step in usable:
            for fact in sorted(set(graph.needs[step]) - start):
                self._add_row(0, dict.fromkeys(graph.producers[fact], 1) | {step: -1})
        self._floor = 0

    def require_one_of(self, steps: Sequence[int]) -> None:
        """Add a landmark."""
        self._add_row(1, dict.fromkeys(steps, 1))

    def proves(self, plan: Sequence[int]) -> bool:
        """Whether no plan that has yet to be offered can be better than this one."""
        return self._floor >= self._weight(plan)

    def next_plan(self) -> list[int] | None:
        """Solve a round. Its choice is ruled out of later rounds, and returned if it is a plan."""
        self._highs.run()
        status = self._highs.getModelStatus()
        if status == HighsModelStatus.kInfeasible:
            self._floor = sum(self._weights)
        if status != HighsModelStatus.kOptimal:
            return None
        values = self._highs.getSolution().col_value
        chosen = [step for step, value in zip(self._usable, values, strict=True) if value > 0.5]
        self._floor = sum(self._weights[step] // self._scale for step in chosen) * self._scale
        if self._graph.is_plan(chosen):
            self._add_row(1 - len(chosen), dict.fromkeys(chosen, -1))
            return chosen
        self.require_one_of(self._landmark_outside(chosen))
        return None

    def _landmark_outside(self, chosen: list[int]) -> list[int]:
        """Grow a choice for as long as it still isn't a plan. Every plan has one of the rest."""
        grown, rest = chosen.copy(), []
        for step in sorted(set(self._usable) - set(chosen), key=self._weights.__getitem__):
            if self._graph.is_plan([*grown, step]):
                rest.append(step)
            else:
                grown.append(step)
        return rest

    def _weight(self, plan: Sequence[int]) -> int:
        return sum(self._weights[step] for step in plan)

    def _add_row(self, at_least: int, factors: dict[int, int]) -> None:
        row = {self._column[step]: k for step, k in factors.items() if step in self._column}
        columns, values = np.array(list(row), np.int32), np.array(list(row.values()), np.float64)
        self._highs.addRow(at_least, kHighsInf, len(row), columns, values)


def _compact(weights: Sequence[int]) -> list[int]:
    """Small weights that put sets of these steps in the same order."""
    costs = [weight // PER_COST for weight in weights]
    unit = gcd(*costs) or 1
    return [cost // unit * (len(costs) + 1) + 1 for cost in costs]


def _binaries(objective: list[int]) -> Highs:
    highs = Highs()  # type: ignore[no-untyped-call]
    size = len(objective)
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.setOptionValue("mip_feasibility_tolerance", 1e-9)
    columns = np.arange(size, dtype=np.int32)
    highs.addVars(size, np.zeros(size), np.ones(size))
    highs.changeColsCost(size, columns, np.array(objective, np.float64))
    highs.changeColsIntegrality(size, columns, np.full(size, HighsVarType.kInteger.value, np.uint8))
    return highs
