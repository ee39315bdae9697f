"""A vote and a loop inside a GOAP plan: moderate a comment, then cut it down to a teaser.

goalward run examples/moderation.py "Great kettle (the red one). It boils fast, and it is quiet."

The plan pays for a teaser only once the vote has passed the comment. A model votes, if one is set.
"""

import re

from pydantic import BaseModel

from goalward import Ai, Subagent, UserInput, action, agent, condition, goal
from goalward_patterns import Loop, Voting

TEASER_LENGTH = 30
CUTS = 6
SALES_TALK = re.compile(r"\b(buy now|click here|free money|act fast|winner)\b", re.IGNORECASE)
ASIDE = re.compile(r" \([^)]*\)")
LAST_CLAUSE = re.compile(r"[.,;!?] [^.,;!?]*[.!?]?$")


class Comment(BaseModel):
    text: str


class Verdict(BaseModel):
    is_spam: bool


class Teaser(BaseModel):
    text: str


@agent(planner=Voting(quorum=2), read_only=True)
class Moderators:
    """Decide whether a comment is spam. Each sign alone is too weak to go by."""

    @action
    def links(self, comment: Comment) -> Verdict:
        return Verdict(is_spam="://" in comment.text)

    @action
    def shouting(self, comment: Comment) -> Verdict:
        capitals = sum(letter.isupper() for letter in comment.text)
        return Verdict(is_spam=capitals > len(comment.text) / 4)

    @action
    def sales_talk(self, comment: Comment) -> Verdict:
        return Verdict(is_spam=bool(SALES_TALK.search(comment.text)))

    @action
    async def model(self, comment: Comment, ai: Ai) -> Verdict:
        return await ai.create(Verdict, f"Is this comment spam?\n{comment.text}")


@agent(planner=Loop(steps=["cut"], until="fits"), read_only=True)
class Trimmer:
    """Cut a comment until it fits the front page."""

    @action
    def begin(self, comment: Comment) -> Teaser:
        return Teaser(text=comment.text)

    @action(pre="not fits", max_runs=CUTS)
    def cut(self, teaser: Teaser) -> Teaser:
        """Drop the asides, or else the last clause."""
        text, asides = ASIDE.subn("", teaser.text)
        return Teaser(text=text if asides else LAST_CLAUSE.sub(".", text))

    @condition
    def fits(self, teaser: Teaser) -> bool:
        return len(teaser.text) <= TEASER_LENGTH


@agent(
    subagents=[
        Subagent(Moderators, goal=Verdict),
        Subagent(Trimmer, goal=Teaser, pre="not is_spam", cost=1),
    ],
    read_only=True,
)
class Moderation:
    """Publish a comment, with a teaser if it can be given one, or reject it."""

    @action
    def read(self, text: UserInput) -> Comment:
        return Comment(text=" ".join(text.content.split()))

    @condition
    def is_spam(self, verdict: Verdict) -> bool:
        return verdict.is_spam

    @goal(pre="not is_spam", value=3)
    def feature(self, teaser: Teaser) -> str:
        return f"Published, and on the front page as: {teaser.text}"

    @goal(pre="not is_spam", value=1)
    def publish(self, comment: Comment) -> str:
        return "Published, but too long for the front page."

    @goal(pre="is_spam")
    def reject(self, comment: Comment) -> str:
        return "Rejected as spam."
