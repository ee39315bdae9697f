"""The places where this process can keep journals: memory, and an SQLite file."""
