"""What a plugin that builds on other people's agents is written against."""

from goalward._analysis.inspection import Finding
from goalward._analysis.interface import Goal, Interface, agents_of

__all__ = ["Finding", "Goal", "Interface", "agents_of"]
