"""Does one job: a step, an undo or a decision. This is the only layer that runs users' code."""
