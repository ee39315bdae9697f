"""The questions that steps ask, and the checking of their answers."""

from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from goalward._declarations.blueprint import Action
from goalward._declarations.codec import BadValue, adapter, copy_json, decode, describe
from goalward._declarations.errors import Declined, DefinitionError, InvalidAnswer
from goalward._declarations.handovers import WaitFor
from goalward._declarations.incoming import check_incoming
from goalward._declarations.values import make_record, read_result
from goalward._execution.scope import Scope
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.tree import OpenTree
from goalward._journal.events import Data
from goalward._journal.payloads import Ask, QuestionAnswered
from goalward._journal.wording import setback_line
from goalward._kernel.attempts import CONFIRM, ENTERED, HANDOVER
from goalward._kernel.state import Asked
from goalward._tools.flat_forms import flat_form

DECLINE = object()
"""The answer that declines any question."""


class Unaskable(DefinitionError):
    """A step's approval can't be asked for. The run stops, rather than take an ungated route."""


async def confirm_start(scope: Scope, step: Action, arguments: dict[str, Any]) -> None:
    """Return once a person has approved the step with these inputs."""

    def question() -> Ask:
        defaults = {need.parameter: None for need in step.call.needs}
        try:
            message = (step.options.confirm or "").format_map(defaults | arguments)
        except Exception as error:
            raise Unaskable(f"its confirm message can't be filled in: {error}") from None
        return _yes_or_no("confirm", message, _shown_inputs(scope, step))

    _accepted(scope, await scope.ask(CONFIRM, question))


async def approve_call(scope: Scope, key: str, tool: str, arguments: Data) -> bool:
    """Whether a person approves one execution of a gated tool, which then counts as begun."""
    entry = scope.calls.entries.get(key)
    count, is_unended = entry.count if entry else 0, entry is not None and entry.ended is None
    if not (entry and is_unended and entry.is_paused):
        count, message = count + 1, f"Call {tool} with {to_json(arguments).decode()}?"
        question = _yes_or_no("confirm", message, arguments)
        if is_unended:
            doubt = f"A call of {tool} was cut off, and may or may not have taken effect."
            question = _yes_or_no("doubt", f"{doubt} {message}", arguments)
        asking = f"approve:{key}:{count}" if count > 1 else f"approve:{key}"
        if not (await scope.ask(asking, lambda: question, alone=False))["accepted"]:
            if is_unended:
                raise Declined.in_doubt(tool)
            return False
    await scope.enter(key, count, tool=tool)
    scope.pausable |= {key}
    return True


async def settle_doubt(scope: Scope, step: Action) -> None:
    """Return once a person wants guarded code that has begun before to run again."""
    before = scope.calls.entries.get(ENTERED)
    if before and (step.options.at_most_once or not before.is_paused):
        ended = next((e for e in reversed(scope.run.history) if e.attempt.id == scope.id), None)
        fate = setback_line(ended.status, ended.error) if ended and ended.error else "was cut off"
        key, shown = f"doubt:{before.count}", _shown_inputs(scope, step)
        await ask_about_doubt(scope, key, step.name, fate, shown)


async def ask_about_doubt(scope: Scope, key: str, name: str, fate: str, values: Data) -> None:
    """Return if a person wants something to run again, although it may have taken effect."""
    message = (
        f"{name} {fate}. It may or may not have taken effect. Check, then answer "
        "yes to run it again, or no to end the run."
    )
    question = _yes_or_no("doubt", message, values)
    if not (await scope.ask(key, lambda: question, alone=False))["accepted"]:
        raise Declined.in_doubt(name)


def _question_for(scope: Scope, step: Action, wait: WaitFor[Any]) -> Ask:
    """The question that a returned `WaitFor` stands for."""
    blueprint = scope.agent.blueprint
    if wait.form_type is None:
        result = read_result(step, wait.value, blueprint.types)
        branch, records = result.branch, result.records
        values = {r.get("name") or r["type"]: r["data"] for r in records if r}
        refuse_secrets(scope.secrets, records, "The value to approve")
        question = _yes_or_no("confirm", str(wait.message), values)
        return {**question, "result": {"records": records, "tuple": branch.is_tuple}}
    name, schema = blueprint.types.name(wait.form_type), adapter(wait.form_type).json_schema()
    return Ask(kind="form", message=str(wait.message), values={}, type=name, schema=schema)


async def await_answer(scope: Scope, step: Action, wait: Any = None) -> Any:
    """The approved value or the filled form of a `WaitFor`, returned now or before a restart."""
    answer = await scope.ask(HANDOVER, lambda: _question_for(scope, step, wait))
    asked, types = scope.tree.state.questions[answer["question"]].data, scope.agent.blueprint.types
    _accepted(scope, answer)
    if "value" in answer:
        return decode(answer["value"], types)
    values = tuple(record and decode(record, types) for record in asked["result"]["records"])
    return values if asked["result"]["tuple"] else next(iter(values), None)


async def ask_flat(scope: Scope, key: str, message: str, schema: Data) -> Data | None:
    """A filled form, or `None` if it is declined. One with no fields is a yes or a no."""
    flat_form(schema)
    question = _yes_or_no("confirm", message, {})
    if schema["properties"]:
        name = scope.agent.blueprint.types.name(dict)
        question |= {"kind": "form", "type": name, "schema": copy_json(schema), "flat": True}
    answer = await scope.ask(key, lambda: question, alone=False)
    if not answer["accepted"]:
        return None
    filled: Data = copy_json(answer["value"]["data"]) if "value" in answer else {}
    return filled


def read_answer(asked: Asked, value: Any, by: str | None, tree: OpenTree) -> QuestionAnswered:
    """An answer as the journal keeps it. `False` declines, unless the form's type allows it."""
    answer = QuestionAnswered(question=asked.id, accepted=True, by=by)
    if value is DECLINE or (value is False and not _takes_false(asked)):
        return {**answer, "accepted": False}
    if value is True and asked.data["kind"] != "form":
        return answer
    if asked.data["kind"] != "form":
        raise InvalidAnswer(f"{asked.id} is answered with True or False, not with {value!r:.100}.")
    types = tree.agents.types_of(tree.state.runs[asked.run_id])
    if asked.data.get("flat"):
        return {**answer, "value": make_record(_filled(asked, value), dict, None, types)}
    form = types.find(asked.data["type"])
    try:
        if isinstance(given := value, dict | list | str | int | float):
            text, value = to_json(given), adapter(form).validate_json(to_json(given))
            check_incoming(given, "The answer", value)
            if not getattr(value, "model_extra", None):
                # An answer counts once, so a misspelt field could not be put right later.
                adapter(form).validate_json(text, extra="forbid")
        return {**answer, "value": make_record(value, form, None, types)}
    except ValidationError as error:
        problem = describe(error)
    except (BadValue, ValueError) as error:
        problem = str(error)
    raise InvalidAnswer(
        f"This is no answer to {asked.id}, which takes a {asked.data['type']}: {problem}"
    )


def _takes_false(asked: Asked) -> bool:
    schema = asked.data["schema"]
    parts = (schema, *schema.get("anyOf", ()), *schema.get("oneOf", ()))
    defined = (schema.get("$defs", {}).get(p.get("$ref", "").rpartition("/")[2], p) for p in parts)
    return asked.data["kind"] == "form" and any(p.get("type") == "boolean" for p in defined)


def _filled(asked: Asked, value: Any) -> Any:
    try:
        check_incoming(value, "The answer")
        text = to_json(value)
        TypeAdapter(flat_form(asked.data["schema"])).validate_json(text)
    except (BadValue, ValueError) as error:
        problem = describe(error) if isinstance(error, ValidationError) else error
        raise InvalidAnswer(f"This doesn't fit the form of {asked.id}: {problem}") from None
    return from_json(text)


def _shown_inputs(scope: Scope, step: Action) -> Data:
    board, inputs = scope.run.board, scope.run.attempts[scope.id].inputs
    shown = {}
    for need in (need for need in step.call.needs if need.parameter in inputs):
        data = [board.values[id].record["data"] for id in inputs[need.parameter]]
        shown[need.parameter] = data if need.gathers else data[0]
    return shown


def _yes_or_no(kind: Literal["confirm", "doubt"], message: str, values: Data) -> Ask:
    return Ask(kind=kind, message=message, schema={"type": "boolean"}, values=values)


def _accepted(scope: Scope, answer: QuestionAnswered) -> None:
    if not answer["accepted"]:
        message = scope.tree.state.questions[answer["question"]].data["message"]
        raise Declined(f'{answer["by"] or "a person"} said no to "{message}"')
