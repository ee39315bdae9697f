"""Runs whose journal is kept by a plugin's engine, and whose jobs are done by any worker."""
