"""What comes of a returned `WaitFor`: a question, or a wait for a time or a signal."""

from typing import Any

from goalward._declarations.blueprint import Action
from goalward._declarations.codec import adapter, decode
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import alternatives
from goalward._declarations.handovers import WaitFor
from goalward._declarations.times import after
from goalward._declarations.values import read_result
from goalward._execution import questions
from goalward._execution.scope import Scope
from goalward._execution.secrecy import refuse_secrets
from goalward._journal.payloads import Ask, Proposal, WaitStarted
from goalward._kernel.attempts import HANDOVER


async def wait_for(scope: Scope, step: Action, wait: WaitFor[Any]) -> Any:
    """The step's result, once the wait is over."""
    if wait.kind == "question":
        await scope.ask(HANDOVER, lambda: _question(scope, step, wait))
        return await outcome(scope)
    data, now = WaitStarted(scope=scope.id, call=HANDOVER, wait=""), scope.tree.host.now()
    until = wait.until if wait.until is not None else step.options.expires
    if until is not None:
        data["until"] = after(now, until).isoformat()
    if wait.kind == "signal":
        types = scope.agent.blueprint.types
        data["signal"] = types.name(wait.form_type)
        data["keys"] = [types.name(form) for form, _ in alternatives(wait.form_type)]
        _check_that_it_may_return(step, data)
    else:
        data["result"] = _proposal(scope, step, wait.value)
        if after(now, until or 0) <= now:
            return wait.value
    await scope.record(("wait_started", data))
    return await outcome(scope)


async def outcome(scope: Scope) -> Any:
    """The result of a wait that has been recorded, now or before a restart."""
    answer, types = await scope.answer_to(HANDOVER), scope.agent.blueprint.types
    questions.check_accepted(scope, answer)
    if "value" in answer:
        return decode(answer["value"], types)
    return questions.result_in(scope.tree.state.questions[answer["question"]].data["result"], types)


def _question(scope: Scope, step: Action, wait: WaitFor[Any]) -> Ask:
    if wait.form_type is None:
        result = _proposal(scope, step, wait.value)
        values = {r.get("name") or r["type"]: r["data"] for r in result["records"] if r}
        question = questions.yes_or_no("confirm", str(wait.message), values)
        question["result"] = result
    else:
        name = scope.agent.blueprint.types.name(wait.form_type)
        schema = adapter(wait.form_type).json_schema()
        question = Ask(kind="form", message=str(wait.message), values={}, type=name, schema=schema)
    return questions.on_terms(scope, question, wait.approver, wait.until or step.options.expires)


def _proposal(scope: Scope, step: Action, value: Any) -> Proposal:
    if value is None and step.may_be_none:
        return Proposal(records=[], tuple=False)
    result = read_result(step, value, scope.agent.blueprint.types)
    refuse_secrets(scope.secrets, result.records, "The value to wait with")
    return Proposal(records=result.records, tuple=result.branch.is_tuple)


def _check_that_it_may_return(step: Action, wait: WaitStarted) -> None:
    """Found only when the signal came, the mistake would use it up."""
    if not step.awaits:
        raise DefinitionError(
            f"{step.name} waits for a signal, so declare it to return WaitFor[{wait['signal']}]."
        )
