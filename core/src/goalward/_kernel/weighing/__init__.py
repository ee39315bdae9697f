"""Turns measured costs and rates into the costs that a planner adds up."""
