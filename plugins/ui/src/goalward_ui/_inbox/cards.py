"""A question in full, as the page shows it."""

from datetime import datetime
from typing import Any

from goalward import GoalwardError, NotFound, Platform
from goalward.commands import answer_type
from goalward.views import CallView, StepView, TreeView
from goalward_ui._agents import Agents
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

    def __init__(self, platform: Platform, agents: Agents, drafts: Drafts) -> None:
        self._platform, self._agents, self._drafts = platform, agents, drafts

    async def card(self, question: CallView, tree: TreeView) -> dict[str, Any]:
        """An `obstacle` says why it can't be answered here."""
        event, step = question.event, question.parent.parent
        asked, id = event.data, event.data["question"]
        card: dict[str, Any] = {
            "id": id,
            "kind": asked["kind"],
            "message": asked["message"],
            "values": [
                {"name": name, "type": _type_of(step, name, data), "data": in_order(data)}
                for name, data in asked["values"].items()
            ],
            "run": event.run_id,
            "step": step.id,
            "path": [*event.path, step.name],
            "approver": asked.get("approver"),
            "asked_at": event.at,
            "expires_at": datetime.fromisoformat(asked["until"]) if "until" in asked else None,
            "is_irreversible": effect_of(step)["is_irreversible"],
            **self._agents.prospects(tree),
        }
        try:
            if form := await form_for(self._platform, question):
                card["form"] = self._drafts.offer(form, f"answer {id} {event.at.isoformat()}")
        except GoalwardError as error:
            is_explained = isinstance(error, NotFound) and card["obstacle"]
            card["obstacle"] = card["obstacle"] if is_explained else str(error)
        return card


def _type_of(step: StepView, name: str, data: Any) -> str | None:
    """Two types may have the same fields, so an approval says which one an input is."""
    records = [step.parent.values[id].record for id in step.inputs.get(name, ())]
    is_one = len(records) == 1 and records[0]["data"] == data
    return records[0]["type"] if is_one else None
