"""A planner's job: what it is shown, and how its decision becomes an event."""
