"""For the tests of agents and plugins."""

from goalward.testing._scripted import ScriptedModel

__all__ = ["ScriptedModel"]
