"""A planning task as an agent: a class for each fact, and a typed action for each operator."""

from dataclasses import make_dataclass

from goalward import Agent
from tests.core.kit import aim, step


def typed_agent(task):
    """The agent and its inputs, for a task in the form of the `*.json.gz` files."""
    parents, classes = task.get("supertypes", {}), {}

    def cls(fact):
        if fact not in classes:
            bases = (cls(parents[fact]),) if parents.get(fact) else ()
            classes[fact] = make_dataclass(fact, [], bases=bases)
        return classes[fact]

    def action(operator):
        made = tuple(map(cls, operator["adds"]))
        needs = list(map(cls, operator["needs"]))
        results = lambda *_: tuple(kind() for kind in made)  # noqa: E731
        return step(operator["name"], needs, tuple[made], results, cost=operator["cost"])

    steps = [
        *map(action, task["operators"]),
        aim("done", list(map(cls, task["goal"])), cls("Done")),
    ]
    return Agent("catalogue", steps), [cls(fact)() for fact in task["start"]]
