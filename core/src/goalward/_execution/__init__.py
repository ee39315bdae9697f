"""Does one job, which is a step or a decision. This is the only layer that runs users' code."""
