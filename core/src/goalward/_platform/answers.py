"""What a program needs to show a question, and to make a form for it."""

from typing import Any

from goalward._declarations.codec import decode
from goalward._declarations.errors import NotFound
from goalward._declarations.forms import union_of
from goalward._execution.questions import is_about_a_step
from goalward._execution.snapshot import Run
from goalward._journal.events import root_of
from goalward._kernel.state import Asked, RunState
from goalward._platform.platform import Platform
from goalward._tools.flat_forms import flat_form


async def answer_type(platform: Platform, question_id: str) -> Any:
    """The type of value that answers a question, or `None` if it takes only a yes or a no.

    For a doubt, that is the type of the step's result. Raises `NotFound` if it needs an agent that
    the platform lacks.
    """
    root, run, asked = await _find(platform, question_id)
    if asked.data.get("flat"):
        return flat_form(asked.data["schema"])
    if asked.data["kind"] == "form":
        return root._types_of(run).find(asked.data["type"])
    if not is_about_a_step(asked):
        return None
    steps = platform._host.bind_again(run).blueprint.steps
    step = steps.get(asked.data["scope"].rpartition("#")[0])
    branches = step.branches if step else ()
    forms = [product.form for b in branches if not b.is_tuple for product in b.products]
    return union_of(forms) if forms else None


async def values_of(platform: Platform, question_id: str) -> dict[str, Any]:
    """Those of an open question's `values` that are a step's inputs or result, as Python values.

    Raises `NotFound` if the platform lacks the agent.
    """
    root, run, asked = await _find(platform, question_id)
    types, shown = root._types_of(run), asked.data["values"]
    if "result" in asked.data:
        made = filter(None, asked.data["result"]["records"])
        return {record.get("name") or record["type"]: decode(record, types) for record in made}
    attempt, found = run.attempts.get(asked.data["scope"]), {}
    for name, ids in attempt.inputs.items() if attempt else ():
        records = [run.board.values[id].record for id in ids]
        data = [record["data"] for record in records]
        if name in shown and shown[name] in (data, *data[:1]):
            values = [decode(record, types) for record in records]
            found[name] = values if shown[name] == data else values[0]
    return found


async def _find(platform: Platform, question_id: str) -> tuple[Run[Any], RunState, Asked]:
    root = await platform.get(root_of(question_id))
    tree = root._moment.latest.state
    asked = tree.questions.get(question_id)
    if asked is None or asked.wait:
        raise NotFound(f"There is no question {question_id}.")
    return root, tree.runs[asked.run_id], asked
