"""The view of a tree of runs, which is made from its events alone."""
