"""The view of a tree of runs that the terminal, traces and the web page all read."""

from goalward._journal.view.parts import (
    CallView,
    DecisionView,
    RunView,
    StepView,
    TryView,
    ValueView,
)
from goalward._journal.view.tree import TreeView

__all__ = ["CallView", "DecisionView", "RunView", "StepView", "TreeView", "TryView", "ValueView"]
