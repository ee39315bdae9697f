"""Every sentence that a conversation says by itself, and the words that it knows by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

YES = ("yes", "y", "yes please", "yeah", "yep", "ok", "okay", "sure", "confirm", "go ahead")
NO = ("no", "n", "nope", "no thanks", "no thank you")


@dataclass(frozen=True, kw_only=True)
class Wording:
    """Replace any of these to change an assistant's tone or language."""

    menu_words: Sequence[str] = ("menu",)
    drop_words: Sequence[str] = ("never mind", "stop")
    skip_words: Sequence[str] = ("skip", "-")

    menu: str = "What would you like to do?"
    clarify: str = "Which of these do you mean?"
    no_goals: str = "There is nothing that I can do for you here."
    not_understood: str = "Sorry, I didn't understand that."
    menu_hint: str = 'For something else, say "menu".'
    ask: str = "Please tell me: {fields}."
    one_of: str = "{field} ({options})"
    several: str = "{field} (separated by commas)"
    optional: str = '{field} (or "skip")'
    wrong: str = "I can't use that for {field}: {problem}."
    no_match: str = "That didn't work."
    yes_or_no: str = "Say yes or no."
    back: str = "Back to your earlier request: {goal}."
    news: str = "About your earlier request ({goal}):"
    declined: str = "All right, I won't."
    dropped: str = "All right, I have dropped that."
    refused: str = "That was not approved."
    expired: str = "The time for that has run out."
    cancelled: str = "That was cancelled."
    stuck: str = "Sorry, I can't do that."
    failed: str = "Sorry, something went wrong."
    in_doubt: str = "It may have gone through, so please have it checked before you ask again."
    partly_done: str = "Part of it had already been done, and stands."
    too_late: str = "That can no longer be changed."
    under_way: str = "Your earlier request ({goal}) is under way, so I have not changed it."
    settled: str = "That is already settled for this conversation."
    repeated: str = "I have had that message before."
    ask_again: str = "Once it is through, please ask me again."
    too_many: str = "You have too many requests open. Please finish or drop one first."
    waits_for_staff: str = "That is waiting for a member of staff. I will tell you the outcome."
    waits_for_time: str = "That is waiting until {time}. I will tell you the outcome."
    waits_for_signal: str = "That is waiting for word from elsewhere. I will tell you the outcome."
    working: str = "Working"
