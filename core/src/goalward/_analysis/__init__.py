"""What can be told of an agent without running it: checks, plans, proofs, charts and reach."""
