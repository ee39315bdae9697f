"""A question in full, as the page shows it."""

from contextlib import suppress
from dataclasses import is_dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from goalward import GoalwardError, NotFound, Platform
from goalward.commands import answer_type, values_of
from goalward.views import CallView, StepView, TreeView
from goalward_ui._agents import Agents
from goalward_ui._chats import Chats
from goalward_ui._drafts import Drafts
from goalward_ui._forms.form import Form
from goalward_ui._sketch import effect_of
from goalward_ui._wire import in_order


async def form_for(platform: Platform, question: CallView) -> Form | None:
    """The form for an answer, or for the result of a step in doubt. A yes or a no has none."""
    asked = question.event.data
    if asked["kind"] == "confirm":
        return None
    type = await answer_type(platform, asked["question"])
    return None if type is None else Form(type, asked["schema"] if asked.get("flat") else None)


class Cards:
    """Everything on a card comes from the journal, but for its form."""

    def __init__(self, platform: Platform, agents: Agents, drafts: Drafts, chats: Chats) -> None:
        self._assistants = chats.assistants.values()
        self._platform, self._agents, self._drafts = platform, agents, drafts

    async def card(self, question: CallView, tree: TreeView) -> dict[str, Any]:
        """An `obstacle` says why it can't be answered here."""
        event, step = question.event, question.parent.parent
        asked, id = event.data, event.data["question"]
        card: dict[str, Any] = {
            "id": id,
            "kind": asked["kind"],
            "message": asked["message"],
            "values": await self._values(question),
            "run": event.run_id,
            "step": step.id,
            "path": [*event.path, step.name],
            "approver": asked.get("approver"),
            "asked_at": event.at,
            "expires_at": datetime.fromisoformat(asked["until"]) if "until" in asked else None,
            "is_irreversible": effect_of(step)["is_irreversible"],
            "is_in_chat": any(each.puts_to_person(event) for each in self._assistants),
            **self._agents.prospects(tree),
        }
        try:
            if form := await form_for(self._platform, question):
                card["form"] = self._drafts.offer(form, f"answer {id} {event.at.isoformat()}")
        except GoalwardError as error:
            is_explained = isinstance(error, NotFound) and card["obstacle"]
            card["obstacle"] = card["obstacle"] if is_explained else str(error)
        return card

    async def _values(self, question: CallView) -> list[dict[str, Any]]:
        """Two types may have the same fields, so an approval names them where it can."""
        asked, step, typed = question.event.data, question.parent.parent, {}
        with suppress(GoalwardError):  # Without the agent's code, only their JSON is known.
            typed = await values_of(self._platform, asked["question"]) if asked["values"] else {}
        return [
            {
                "name": name,
                "type": _type_of(step, name, data),
                "data": in_order(_with_types(data, typed.get(name))),
            }
            for name, data in asked["values"].items()
        ]


def _type_of(step: StepView, name: str, data: Any) -> str | None:
    records = [step.parent.values[id].record for id in step.inputs.get(name, ())]
    return records[0]["type"] if len(records) == 1 and records[0]["data"] == data else None


def _with_types(data: Any, value: Any) -> Any:
    """A value's JSON, with each model or dataclass within it under the name of its class."""

    def is_record(part: Any) -> bool:
        return isinstance(part, BaseModel) or is_dataclass(part)

    def item(shown: Any, part: Any) -> Any:
        inner = _with_types(shown, part)
        return {type(part).__name__: inner} if is_record(part) else inner

    if isinstance(data, dict) and is_record(value):
        parts = ((name, shown, getattr(value, name, None)) for name, shown in data.items())
        return {
            f"{name}: {type(part).__name__}" if is_record(part) else name: _with_types(shown, part)
            for name, shown, part in parts
        }
    if isinstance(data, dict) and isinstance(value, dict) and len(data) == len(value):
        # JSON has every key as text, in the same order.
        by_key = (
            value if data.keys() == value.keys() else dict(zip(data, value.values(), strict=True))
        )
        return {key: item(shown, by_key[key]) for key, shown in data.items()}
    if isinstance(data, list) and isinstance(value, list | tuple) and len(data) == len(value):
        return list(map(item, data, value))
    return data
