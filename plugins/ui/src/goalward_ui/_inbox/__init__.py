"""The questions that wait for a person, and what came of those that were answered."""
