"""Tools: where they come from, and how a call to one is made and recorded."""
