"""A planner's decision as the journal keeps it."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from pydantic_core import from_json, to_json

from goalward._declarations.errors import GoalwardError, suggest
from goalward._declarations.forms import is_record
from goalward._declarations.values import Record, input_records, make_record
from goalward._execution.host import BoundAgent
from goalward._journal.payloads import Decided, ResultIds
from goalward._journal.wording import listed
from goalward._kernel.attempts import Ended
from goalward._kernel.board import Value
from goalward._kernel.commitments import is_honoured_by, reached_goal
from goalward._kernel.foresight import plan_in_force
from goalward._kernel.obstacles import inputs_or_obstacle
from goalward._kernel.preconditions import reaching, seeing
from goalward._kernel.state import RunState
from goalward.planning import Decision, Entry, Finish, GiveUp, Start, Wait


def describe_decision(decision: Decision, run: RunState, agent: BoundAgent) -> Decided:
    """The data of `decided`. Raises `Unevaluated` if a step to start has an untested condition."""
    if isinstance(decision, Start):
        data = _start(decision, run, agent)
    elif isinstance(decision, Wait):
        data = Decided(decision="wait", reason="")
    elif isinstance(decision, Finish):
        return _finish(decision, run, agent)
    elif isinstance(decision, GiveUp):
        return {"decision": "give_up", "reason": str(decision.reason)}
    else:
        raise _fault(run, f"returned {decision!r:.100}, not Start, Wait, Finish or GiveUp")
    if not data.get("steps") and not (run.attempts or run.queue):
        raise _fault(run, "started nothing while nothing was running. It must Finish or GiveUp")
    data["reason"] = str(decision.reason)
    if decision.memo is not None:
        data["memo"] = _memo(decision.memo, run)
    if decision.plan is not None:
        data["plan"] = decision.plan.to_dict()
    elif isinstance(decision, Start) and decision.reserve is not None:
        data["reserve"] = decision.reserve.to_dict() if decision.reserve.actions else None
    elif run.unchecked and run.plan and not plan_in_force(run, agent.blueprint):
        data["reserve"] = None
    elif run.plan is not None and not run.is_reserve:
        data["as_planned"] = True
    return data


def _start(decision: Start, run: RunState, agent: BoundAgent) -> Decided:
    names = _names(decision.names, run, agent)
    data = Decided(decision="start", steps=names, reason="")
    if decision.again:
        data["again"] = True
    if decision.stop:
        data["stop"] = _names(decision.stop, run, agent)
    if (at_most := decision.at_most) is not None:
        if not isinstance(at_most, int) or at_most < 1:
            raise _fault(run, f"gave at_most={at_most!r}, which is no whole number from 1 up")
        data["at_most"] = at_most
    if decision.sees is not None:
        data["sees"] = [entry.id for entry in decision.sees]
        run = seeing(run, frozenset(data["sees"]))
    handed = _handed(decision.inputs, names, run, agent) if decision.inputs else None
    if handed:
        data["inputs"] = [[value.id for value in values] for values in handed]
        data["values"] = {v.id: v.record for values in handed for v in values if not v.order}
    steps = agent.setup.blueprint.steps
    for position, name in enumerate(names):
        if steps[name].options.pre or name in agent.blueprint.all_needs:
            values = handed[position] if handed else ()
            inputs_or_obstacle(run, agent.setup, steps[name], values, again=decision.again)
    return data


def _names(given: Iterable[str], run: RunState, agent: BoundAgent) -> list[str]:
    names, steps = [given] if isinstance(given, str) else [*given], agent.setup.blueprint.steps
    for name in names:
        if name not in steps:
            cure = suggest(name, steps)[:-1] if isinstance(name, str) else "Give its name"
            raise _fault(run, f"chose {name}, which is no step's name. {cure}")
    return names


def _handed(given: Any, names: list[str], run: RunState, agent: BoundAgent) -> list[list[Value]]:
    if isinstance(given, Mapping):
        for stray in given.keys() - set(names):
            raise _fault(run, f"handed inputs to {stray}, which it did not start")
        given = [given.get(name, ()) for name in names]
    if len(given) != len(names):
        raise _fault(run, f"handed {len(given)} lists of inputs to {len(names)} steps")
    lists = (each if isinstance(each, list | tuple) else [each] for each in given)
    return [handed_values(each, run, agent) for each in lists]


def handed_values(inputs: Iterable[object], run: RunState, agent: BoundAgent) -> list[Value]:
    """What a planner hands a step. An entry that binds no more is copied, so as to bind afresh."""
    values = []
    for given in inputs:
        if isinstance(given, Entry):
            value = _value_of(given, run)
            values.append(_unordered(value.record) if value.id in run.board.retired else value)
        else:
            values += map(_unordered, input_records(agent.blueprint, [given]))
    return values


def _value_of(entry: Entry, run: RunState) -> Value:
    if entry.id not in run.board.values:
        raise _fault(run, f"gave an Entry of {entry.type} that is not one of this run's")
    return run.board.values[entry.id]


def _unordered(record: Record) -> Value:
    """A value that is known by its content, so that a different one counts as newer."""
    return Value(f"h{sha256(to_json(record)).hexdigest()[:24]}", 0, record)


def _finish(decision: Finish, run: RunState, agent: BoundAgent) -> Decided:
    data = Decided(decision="finish", reason=str(decision.reason))
    if decision.result is not None:
        if isinstance(decision.result, Entry):
            given = _value_of(decision.result, run)
        else:
            given = _unordered(_result_record(decision.result, agent))
            data["values"] = {given.id: given.record}
        if not is_honoured_by(run, given):
            return _abandoning(run)
        return data | {"result": {"values": [given.id], "tuple": False}}
    goal = getattr(decision.goal, "name", decision.goal)
    candidates = [goal] if goal else run.target.steps or list(run.past)
    results = (reached_goal(run, agent.blueprint, name) for name in candidates)
    reached: list[Ended] = [ended for ended in results if ended]
    if goal and not reached and reaching(run, goal):
        return _abandoning(run)
    if goal and not reached:
        raise _fault(run, f"finished at {goal}, which has not been reached")
    if not reached and (run.target.steps or _has_setbacks(run)):
        return {"decision": "give_up", "reason": data["reason"]}
    last = max(reached, key=lambda ended: ended.attempt.order, default=None)
    result = ResultIds(values=list(last.values) if last else [], tuple=bool(last and last.is_tuple))
    return data | {"goal": last.attempt.step if last else None, "result": result}


def _abandoning(run: RunState) -> Decided:
    reason = f"The planner's result would not use that of {listed(run.commitments)}."
    return {"decision": "give_up", "reason": reason}


def _has_setbacks(run: RunState) -> bool:
    return any(past.closed for past in run.past.values())


def _result_record(result: Any, agent: BoundAgent) -> Record:
    form: Any = type(result)
    if isinstance(result, list) and result and is_record(type(result[0])):
        form = list[type(result[0])]  # type: ignore[misc]
    return make_record(result, form, None, agent.blueprint.types)


def _memo(memo: Any, run: RunState) -> Any:
    try:
        return from_json(to_json(memo))
    except ValueError as error:
        raise _fault(run, f"gave a memo that is not JSON: {error}") from None


def _fault(run: RunState, what: str) -> GoalwardError:
    return GoalwardError(f"The planner {run.planner} {what}.")
