"""One agent under all four planners. With no model set, the supervisor takes the cheapest plan.

python examples/four_planners.py
goalward run examples/four_planners.py "Bees dance. A dance shows bees the way." --planner hybrid
"""

import re
from collections import Counter

from pydantic import BaseModel

import goalward
from goalward import PlannerType, UserInput, action, agent, goal

SAMPLE = (
    "Spring came early this year. Bees find flowers by scent. "
    "Back at the hive, bees dance to show other bees where the flowers are. "
    "A longer dance means a longer flight."
)
COMMON_WORDS = {"about", "from", "have", "other", "that", "this", "were", "where", "which", "with"}


class Sentences(BaseModel):
    items: list[str]


class Summary(BaseModel):
    text: str


class Keywords(BaseModel):
    words: list[str]


class Length(BaseModel):
    words: int


def terms(*texts: str) -> list[str]:
    words = re.findall(r"\w{4,}", " ".join(texts).lower())
    return [word for word in words if word not in COMMON_WORDS]


@agent(read_only=True)
class Digest:
    """Boil a text down to one line."""

    @action
    def split(self, text: UserInput) -> Sentences:
        """Split the text into sentences."""
        return Sentences(items=re.split(r"(?<=[.!?])\s+", text.content.strip()))

    @action(cost=1)
    def take_first(self, sentences: Sentences) -> Summary:
        """Take the first sentence as the summary: quick, but often beside the point."""
        return Summary(text=sentences.items[0])

    @action(cost=2, value=4)
    def take_central(self, sentences: Sentences) -> Summary:
        """Take the sentence that has most in common with the whole text."""
        counts = Counter(terms(*sentences.items))
        return Summary(text=max(sentences.items, key=lambda s: sum(counts[t] for t in terms(s))))

    @action(cost=1, value=4)
    def find_keywords(self, sentences: Sentences) -> Keywords:
        """Find the most frequent words, to tag the digest with."""
        return Keywords(words=[word for word, _ in Counter(terms(*sentences.items)).most_common(2)])

    @action(value=0.5)
    def measure(self, sentences: Sentences) -> Length:
        """Count the words, for the record. The digest doesn't use this."""
        return Length(words=sum(len(sentence.split()) for sentence in sentences.items))

    @goal(value=1)
    def write_digest(self, summary: Summary, keywords: Keywords | None) -> str:
        """Write the line, with tags if there are any."""
        tags = [f"#{word}" for word in keywords.words] if keywords else []
        return " ".join([summary.text, *tags])


def main() -> None:
    for planner in PlannerType:
        run = goalward.run(Digest, SAMPLE, planner=planner)
        print(f"{planner.name}: {' → '.join(run.actions)}")
        for decision in (event.data for event in run.events if event.kind == "decided"):
            print(f"  {', '.join(decision.get('steps', ['end']))}: {decision['reason']}")
        print(f"  = {run.result}\n")


if __name__ == "__main__":
    main()
