"""The questions that steps ask, and the checking of their answers."""

from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from goalward._declarations.blueprint import Action
from goalward._declarations.codec import BadValue, adapter, copy_json, decode, describe
from goalward._declarations.errors import Declined, DefinitionError, InvalidAnswer
from goalward._declarations.forms import union_of
from goalward._declarations.incoming import Validated, check_incoming, holds_instances
from goalward._declarations.times import after
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import make_record, read_result
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree
from goalward._journal.events import Data
from goalward._journal.payloads import Ask, Proposal, QuestionAnswered
from goalward._journal.wording import setback_line
from goalward._kernel.attempts import CONFIRM, ENTERED, Entry
from goalward._kernel.effects import would_repeat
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
        asked = yes_or_no("confirm", message, _shown_inputs(scope, step))
        return on_terms(scope, asked, None, step.options.expires)

    check_accepted(scope, await scope.ask(CONFIRM, question))


async def approve_call(
    scope: Scope, key: str, tool: str, arguments: Data, approver: str | None
) -> bool:
    """Whether a person approves one execution of a gated tool, which then counts as begun."""
    entry = scope.calls.entries.get(key)
    count, message = (
        entry.count + 1 if entry else 1,
        f"Call {tool} with {to_json(arguments).decode()}?",
    )
    question = yes_or_no("confirm", message, arguments)
    if entry and entry.ended is None:
        doubt = f"A call of {tool} {_fate(entry)}, and may or may not have taken effect."
        question = yes_or_no("doubt", f"{doubt} {message}", arguments)
    asking = f"approve:{key}:{count}" if count > 1 else f"approve:{key}"
    if (await scope.ask(asking, lambda: on_terms(scope, question, approver), alone=False))[
        "accepted"
    ]:
        await scope.enter(key, count, tool=tool)
        return True
    if question["kind"] == "doubt":
        raise Declined.in_doubt(tool)
    return False


def was_approved_with(scope: Scope, key: str, arguments: Data) -> bool:
    """Whether the approval of a gated call that has begun was for these arguments."""
    count = scope.calls.entries[key].count
    id = scope.calls.questions[f"approve:{key}:{count}" if count > 1 else f"approve:{key}"]
    approved = scope.tree.state.questions[id].data["values"]
    return to_json(approved).decode() == scope.redact(to_json(arguments).decode())


async def settle_doubt(scope: Scope, step: Action) -> Proposal | None:
    """Return once a person wants code that has begun before to run again, or gives its result."""
    run, shown = scope.run, _shown_inputs(scope, step)
    if before := scope.calls.entries.get(ENTERED):
        ended = next((e for e in reversed(run.history) if e.attempt.id == scope.id), None)
        fate = setback_line(ended.status, ended.error) if ended and ended.error else _fate(before)
        return await ask_about_doubt(scope, f"doubt:{before.count}", step.name, fate, shown)
    if other := would_repeat(scope.tree.state, run, run.attempts[scope.id]):
        fate = "has run before, on other inputs"
        return await ask_about_doubt(scope, f"doubt:{other.order}#", step.name, fate, shown)
    return None


async def ask_about_doubt(
    scope: Scope, key: str, name: str, fate: str, values: Data
) -> Proposal | None:
    """Return if a person wants something to run again, although it may have taken effect."""
    message = (
        f"{name} {fate}. It may or may not have taken effect. Check, then answer "
        "yes to run it again, or no to end the run."
    )
    answer = await scope.ask(
        key, lambda: on_terms(scope, yes_or_no("doubt", message, values), None), alone=False
    )
    if not answer["accepted"]:
        raise Declined.in_doubt(name)
    return answer.get("result")


async def ask_to_go_on(scope: Scope, step: Action, lapse: str) -> None:
    """Return if a person wants a step that has had an effect to finish, whatever has changed."""
    message = f"{step.name} has begun, and its {lapse}. Answer yes to go on, or no to end the run."
    question = yes_or_no("doubt", message, _shown_inputs(scope, step))
    if not (await scope.ask(f"lapse:{lapse}", lambda: on_terms(scope, question, None)))["accepted"]:
        raise Declined.in_doubt(step.name)


def result_in(proposal: Proposal, types: TypeNames) -> Any:
    """The value, or the tuple of them, that some records stand for."""
    values = tuple(record and decode(record, types) for record in proposal["records"])
    return values if proposal["tuple"] else next(iter(values), None)


async def ask_flat(
    scope: Scope, key: str, message: str, schema: Data, approver: str | None
) -> Data | None:
    """A filled form, or `None` if it is declined. One with no fields is a yes or a no."""
    flat_form(schema)
    question = yes_or_no("confirm", message, {})
    if schema["properties"]:
        name = scope.agent.blueprint.types.name(dict)
        question |= {"kind": "form", "type": name, "schema": copy_json(schema), "flat": True}
    answer = await scope.ask(key, lambda: on_terms(scope, question, approver), alone=False)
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
    if step := step_in_doubt(asked, tree):
        types = tree.agents.types_of(tree.state.runs[asked.run_id])
        return {**answer, "result": _reported(asked, step, value, types)}
    if asked.data["kind"] != "form":
        raise InvalidAnswer(f"{asked.id} is answered with True or False, not with {value!r:.100}.")
    types = tree.agents.types_of(tree.state.runs[asked.run_id])
    if asked.data.get("flat"):
        return {**answer, "value": make_record(_filled(asked, value), dict, None, types)}
    form = types.find(asked.data["type"])
    try:
        if isinstance(value, Validated):
            check_incoming(value := value.value, "The answer")
        elif holds_instances(value):  # As JSON, one could become another member of a union.
            check_incoming(value := adapter(form).validate_python(value), "The answer")
        elif isinstance(given := value, dict | list | str | int | float):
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


def is_about_a_step(asked: Asked) -> bool:
    """Whether it is a doubt about a whole step, rather than about a call within one."""
    return asked.data["call"].startswith("doubt:") and asked.data["call"].count(":") == 1


def step_in_doubt(asked: Asked, tree: OpenTree) -> Action | None:
    """The step whose result is an answer to a question, if that is a doubt about a whole step."""
    if not is_about_a_step(asked):
        return None
    steps = tree.agents.of(tree.state.runs[asked.run_id]).blueprint.steps
    return steps.get(asked.data["scope"].rpartition("#")[0])


def _reported(asked: Asked, step: Action, value: Any, types: TypeNames) -> Proposal:
    try:
        if isinstance(value, Validated):
            value = value.value
        elif isinstance(value, dict):
            form = union_of([product.form for product in step.products])
            value = adapter(form).validate_json(to_json(value), extra="forbid")
        result = read_result(step, value, types)
    except (BadValue, ValueError) as error:
        problem = describe(error) if isinstance(error, ValidationError) else error
        raise InvalidAnswer(
            f"{asked.id} is answered with True, False, or the result of {step.name}: {problem}"
        ) from None
    return Proposal(records=result.records, tuple=result.branch.is_tuple)


def _takes_false(asked: Asked) -> bool:
    schema = asked.data["schema"]
    parts = (schema, *schema.get("anyOf", ()), *schema.get("oneOf", ()))
    defined = (schema.get("$defs", {}).get(p.get("$ref", "").rpartition("/")[2], p) for p in parts)
    return asked.data["kind"] == "form" and any(p.get("type") == "boolean" for p in defined)


def _filled(asked: Asked, value: Any) -> Any:
    value = value.value if isinstance(value, Validated) else value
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


def _fate(entry: Entry) -> str:
    return (
        "paused, and has to start again from its first line" if entry.is_paused else "was cut off"
    )


def on_terms(scope: Scope, question: Ask, approver: str | None, expires: Any = None) -> Ask:
    """A question with its deadline, and its approver: by default, that of its step."""
    attempt = scope.run.attempts[scope.id]
    if approver := approver or scope.agent.blueprint.steps[attempt.step].options.approver:
        question["approver"] = approver
    if expires:
        question["until"] = after(scope.tree.host.now(), expires).isoformat()
    return question


def yes_or_no(kind: Literal["confirm", "doubt"], message: str, values: Data) -> Ask:
    """A question that is answered with `True` or `False`."""
    return Ask(kind=kind, message=message, schema={"type": "boolean"}, values=values)


def check_accepted(scope: Scope, answer: QuestionAnswered) -> None:
    """Raise if the answer is a refusal."""
    if not answer["accepted"]:
        message = scope.tree.state.questions[answer["question"]].data["message"]
        raise Declined(f'{answer["by"] or "a person"} said no to "{message}"')
