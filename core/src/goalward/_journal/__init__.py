"""Events: what they hold, how they are written, and the view of a run that they give."""
