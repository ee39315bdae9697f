"""Draft, review and revise until a text meets the house style. A model revises, if one is set.

goalward run examples/review_loop.py "We utilize the the cache in order to very quickly reply."

No loop is written here. A new `Draft` makes the last `Review` stale, so it is reviewed again.
"""

import re

from pydantic import BaseModel

from goalward import Ai, UserInput, action, agent, condition, goal

REVISIONS = 3
MOST_WORDS = 20
PLAINER = {
    "in order to ": "to ",
    "due to the fact that ": "because ",
    "prior to ": "before ",
    "utilize ": "use ",
    "very ": "",
    "basically ": "",
}
WORDY = re.compile(rf"\b({'|'.join(PLAINER)})", re.IGNORECASE)
DOUBLED = re.compile(r"\b([a-z]+)( \1\b)+", re.IGNORECASE)
JOINT = re.compile(r"; |, and ")


class Draft(BaseModel):
    text: str

    @property
    def sentences(self) -> list[str]:
        return re.split(r"(?<=[.!?]) ", self.text)


class Review(BaseModel):
    faults: list[str]


def is_long(sentence: str) -> bool:
    return len(sentence.split()) > MOST_WORDS


def mend(sentence: str) -> str:
    """One pass of the fixes that need no judgement. It may leave faults, or uncover new ones."""
    sentence = DOUBLED.sub(r"\1", sentence)
    sentence = WORDY.sub(lambda found: PLAINER[found[0].casefold()], sentence)
    parts = JOINT.split(sentence, maxsplit=1) if is_long(sentence) else [sentence]
    return ". ".join(part[:1].upper() + part[1:] for part in parts)


@agent(read_only=True)
class Editor:
    """Bring a text into the house style."""

    @action
    def draft(self, text: UserInput) -> Draft:
        """Make one tidy paragraph of the text."""
        return Draft(text=" ".join(text.content.split()))

    @action(max_runs=REVISIONS + 1)
    def review(self, draft: Draft) -> Review:
        """List what breaks the house style."""
        faults = [f'"{found[0].strip()}" is wordy' for found in WORDY.finditer(draft.text)]
        faults += [f'"{found[1]}" is repeated' for found in DOUBLED.finditer(draft.text)]
        faults += [f'"{s[:30]}…" is over {MOST_WORDS} words' for s in draft.sentences if is_long(s)]
        return Review(faults=faults)

    @condition
    def clean(self, review: Review) -> bool:
        return not review.faults

    @action(pre="not clean", max_runs=REVISIONS)
    async def revise(self, draft: Draft, review: Review, ai: Ai | None) -> Draft:
        """Fix the faults. The rules judge the model's work as they do any other."""
        if ai is None:
            return Draft(text=" ".join(map(mend, draft.sentences)))
        faults = "\n".join(review.faults)
        prompt = f"Rewrite the text without these faults.\n{faults}\n\nText: {draft.text}"
        revised = await ai.text(prompt, system="Keep the meaning. Reply with the new text alone.")
        return Draft(text=" ".join(revised.split()))

    @goal(pre="clean", value=1)
    def publish(self, draft: Draft) -> str:
        """Release a draft that has passed its own review."""
        return draft.text

    # Worth less than publishing, so it is chosen only once the revisions have run out.
    @goal(pre="not clean")
    def hand_back(self, draft: Draft, review: Review) -> str:
        """Return the last draft, with what is left for its author to fix."""
        return "\n".join([draft.text, *(f"To fix: {fault}" for fault in review.faults)])
