"""Chat models that stand in for a supervisor's."""

import json
from collections.abc import Callable

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from pydantic import Field

from goalward.testing import ScriptedModel
from goalward_supervisor import Assignment, Choice


def choose(*names, reason="it looks best", **briefs):
    steps = [Assignment(name=name) for name in names]
    steps += [Assignment(name=name, brief=brief) for name, brief in briefs.items()]
    return Choice(steps=steps, reason=reason)


def reasons(run):
    """Why each of the run's own rounds was started."""
    own = (event.data for event in run.events if (event.kind, event.run_id) == ("decided", run.id))
    return [data["reason"] for data in own if "steps" in data]


def names_in(schema):
    return schema["properties"]["steps"]["items"]["properties"]["name"]["enum"]


class Answering(ScriptedModel):
    """Answers with a function of the names on offer, and keeps each request."""

    answer: Callable
    requests: list = Field(default_factory=list)

    def with_structured_output(self, schema, **_):
        async def reply(messages):
            self.requests.append((schema, messages))
            said = self.answer(names_in(schema))
            if isinstance(said, Choice):
                said = said.model_dump()
            return {"raw": AIMessage(said if isinstance(said, str) else json.dumps(said))}

        return RunnableLambda(reply)
