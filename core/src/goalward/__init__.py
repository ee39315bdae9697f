"""Typed agents whose steps are chosen by an algorithm."""

from goalward._declarations.errors import DefinitionError, GoalwardError, NoPlan, SearchLimit

__all__ = ["DefinitionError", "GoalwardError", "NoPlan", "SearchLimit"]
