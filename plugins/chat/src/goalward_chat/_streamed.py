"""Fits a reply to the text that was streamed before it."""


def after_streaming(reply: str, streamed: str) -> str | None:
    """The rest of a reply that starts with what was streamed, spacing aside, or else `None`."""
    place = 0
    for letter in "".join(streamed.split()):
        while reply[place : place + 1].isspace():
            place += 1
        if reply[place : place + 1] != letter:
            return None
        place += 1
    return reply[place:]
