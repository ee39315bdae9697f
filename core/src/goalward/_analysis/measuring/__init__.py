"""What the journals say about each step, and what planning by that would save."""
