"""A model finds the name in what the user typed, and plain code greets them.

goalward run examples/hello.py "Hi, I'm Ada" --model ollama:qwen3
"""

from pydantic import BaseModel

from goalward import Ai, UserInput, action, agent, goal


class Person(BaseModel):
    name: str


@agent
class Hello:
    """Greet the user by name."""

    @action
    async def find_person(self, text: UserInput, ai: Ai) -> Person:
        """Find out who is speaking."""
        return await ai.create(Person, f"Extract the person's name from: {text.content}")

    @goal
    def greet(self, person: Person) -> str:
        """Say hello."""
        return f"Hello, {person.name}!"
