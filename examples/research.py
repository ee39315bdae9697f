"""Topic → Sources → Summary → Brief. No code gives that order: it follows from the types.

goalward run examples/research.py --input 'Topic={"text": "virtual threads"}' --model ollama:qwen3
"""

import json
from pathlib import Path

from pydantic import BaseModel

from goalward import Ai, action, agent, condition, goal

CORPUS = Path(__file__).parent / "data" / "corpus.json"


class Topic(BaseModel):
    text: str


class Sources(BaseModel):
    items: list[str]


class Summary(BaseModel):
    text: str


class Brief(BaseModel):
    title: str
    body: str


@agent(description="Research a topic, and write a brief on it", read_only=True)
class Research:
    @action
    def find_sources(self, topic: Topic) -> Sources:
        """Look the topic up in the corpus."""
        corpus = json.loads(CORPUS.read_text("utf-8"))
        return Sources(items=corpus.get(topic.text.strip().lower(), []))

    @condition
    def has_sources(self, sources: Sources) -> bool:
        return bool(sources.items)

    @action(pre="has_sources", cost=0.9)
    async def summarise(self, sources: Sources, ai: Ai) -> Summary:
        """Have the model sum up the sources."""
        return await ai.create(Summary, f"Summarise these notes: {sources.items}")

    @goal(export=True)
    async def write_brief(self, topic: Topic, summary: Summary, ai: Ai) -> Brief:
        """Write a short brief on a topic."""
        return await ai.create(Brief, f"Write a short brief on {topic.text} from: {summary.text}")
