"""The rules of a run, as a pure function: no I/O, clock, randomness or user code.

`fold` turns events into state and needs no agent, so any reader of the journal can use it.
`advance` adds the commands that the new state calls for.
"""
