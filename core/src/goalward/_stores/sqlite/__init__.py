"""Journals in one SQLite file, which several processes on a machine may share."""
