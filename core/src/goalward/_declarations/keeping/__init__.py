"""How `codec` keeps a value exactly.

Pydantic turns a value into plain JSON, and that into a copy. Where the copy differs from the
value, such as by a time zone, `noting` writes a note, by which `amending` corrects each later copy.
"""
