"""The rules of a run, which use no I/O, clock, randomness or user code.

`fold` turns events into state, and needs no agent. `advance` says what a state calls for.
"""
