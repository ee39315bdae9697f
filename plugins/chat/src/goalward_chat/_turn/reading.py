"""Reads a message with no model: a yes, a no, a number from the menu, or one field."""

from typing import Any

from pydantic import BaseModel

from goalward_chat._commands import Approve, Clarify, Decline, Drop, Pursue, Supply
from goalward_chat._memory import Meaning, Memory
from goalward_chat._setup import Setup, plain


def read_words(setup: Setup, text: str, memory: Memory) -> Meaning | None:
    """The meaning of a message that is just one of the known words. No model is asked of those."""
    words, wording = plain(text), setup.wording
    choices = {str(number): goal for number, goal in enumerate(memory.choices, 1)}
    if words in choices:
        return _meaning(Pursue(goal=choices[words]))
    if memory.shown and words in setup.yes:
        return _meaning(Approve())
    if memory.shown and words in setup.no:
        return _meaning(Decline())
    if words in map(plain, wording.menu_words):
        return _meaning(Clarify())
    if memory.open and words in map(plain, wording.drop_words):
        return _meaning(Drop())
    return None


def read_plainly(setup: Setup, text: str, memory: Memory, *, has_model: bool) -> Meaning:
    """Free text is a field's value only if the last reply asked for that field in the plain way.

    So the first message that a model fails on is never mistaken for one.
    """
    if memory.typing and (memory.is_plain or not has_model):
        name, place = memory.typing
        ask = setup.offers.asks.get(name)
        if field := ask and ask.fields.get(place):
            is_skipped = not field.is_required and plain(text) in map(
                plain, setup.wording.skip_words
            )
            value: Any = field.schema.get("default") if is_skipped else field.read(text.strip())
            if is_skipped and "default" not in field.schema:
                value = {"array": [], "object": {}}.get(field.schema.get("type", ""))
            for part in reversed(field.path):
                value = {part: value}
            return _meaning(Supply(values={name: value}))
    numbered = {str(number): goal for number, goal in enumerate(memory.menu, 1)}
    if plain(text) in numbered and not memory.open:
        return _meaning(Pursue(goal=numbered[plain(text)]))
    for offer in setup.offers.all.values():
        if plain(text) in (plain(offer.title), plain(offer.name)):
            return _meaning(Pursue(goal=offer.name))
    return Meaning(commands=[], source="fault" if has_model or memory.window else "words")


def _meaning(command: BaseModel) -> Meaning:
    return Meaning(commands=[command.model_dump(mode="json")], source="words")
