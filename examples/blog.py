"""Six steps over plain strings. Standard types go by name: a parameter's, and an `output`.

goalward run examples/blog.py --input 'prompt=I keep bees' --model ollama:qwen3
"""

from goalward import Ai, action, agent, goal


@agent(read_only=True)
class Blog:
    """Write a blog post, from a few words about its author."""

    @action(output="profile")
    async def describe_author(self, prompt: str, ai: Ai) -> str:
        """Work out who is writing."""
        return await ai.text(f"Describe in two sentences the author who says: {prompt}")

    @action(output="topic")
    async def choose_topic(self, profile: str, ai: Ai) -> str:
        """Find something that suits the author."""
        return await ai.text(f"Name one topic for a blog post by this author: {profile}")

    @action(output="outline")
    async def make_outline(self, topic: str, ai: Ai) -> str:
        """Plan the post."""
        return await ai.text(f"Outline a blog post on: {topic}")

    @action(output="draft")
    async def write_draft(self, topic: str, outline: str, ai: Ai) -> str:
        """Write the post."""
        return await ai.text(f"Write a blog post on {topic}, following this outline:\n{outline}")

    @action(output="edited")
    async def edit(self, draft: str, ai: Ai) -> str:
        """Tighten the draft."""
        return await ai.text(f"Edit this post to be clear and brief:\n{draft}")

    @goal(output="writeup")
    async def write_up(self, profile: str, topic: str, outline: str, edited: str, ai: Ai) -> str:
        """Put together the finished page."""
        return await ai.text(
            "Lay out a page in Markdown, with a title, a list of contents, the post, and a note "
            f"on the author.\nTopic: {topic}\nContents: {outline}\n"
            f"Author: {profile}\nPost: {edited}"
        )
