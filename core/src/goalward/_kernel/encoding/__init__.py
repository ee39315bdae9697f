"""A run's state as a classical planning problem, for the planners that search."""
