"""What a program needs to make a form for a question."""

from typing import Any

from goalward._declarations.errors import NotFound
from goalward._declarations.forms import union_of
from goalward._execution.questions import is_about_a_step
from goalward._journal.events import root_of
from goalward._platform.platform import Platform
from goalward._tools.flat_forms import flat_form


async def answer_type(platform: Platform, question_id: str) -> Any:
    """The type of value that answers a question, or `None` if it takes only a yes or a no.

    For a doubt, that is the type of the step's result. Raises `NotFound` if it needs an agent that
    the platform lacks.
    """
    root = await platform.get(root_of(question_id))
    asked = root._tree.questions.get(question_id)
    if asked is None or asked.wait:
        raise NotFound(f"There is no question {question_id}.")
    run = root._tree.runs[asked.run_id]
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
