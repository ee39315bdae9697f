"""The HYBRID planner."""
