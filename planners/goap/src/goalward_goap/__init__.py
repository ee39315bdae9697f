"""The GOAP planner: the cheapest plan to the most valuable goal."""
