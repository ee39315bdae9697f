"""The research agent with a second way to a `Summary`. It is cheaper, so the planner takes it.

goalward plan examples/research_thrifty.py --input 'Topic={"text": "x"}' --model ollama:qwen3
"""

from research import Research, Sources, Summary

from goalward import action, agent


@agent(description="Research a topic with one model call", read_only=True)
class ThriftyResearch(Research):
    @action(pre="has_sources", cost=0.1)
    def quote(self, sources: Sources) -> Summary:
        """Take the first source as the summary."""
        return Summary(text=sources.items[0])
