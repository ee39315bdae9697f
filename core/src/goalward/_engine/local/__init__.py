"""Runs that this process drives itself, over memory or SQLite."""
