"""Turns an agent's declarations into its blueprint, once."""

import inspect
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

from goalward._declarations.agents import (
    Agent,
    ClassAgent,
    Each,
    Subagent,
    declaration_of,
    is_agent,
)
from goalward._declarations.blueprint import Action, Blueprint, Call, Condition, Need
from goalward._declarations.decorators import StepMark, members, step_mark
from goalward._declarations.each import each_signature
from goalward._declarations.errors import DefinitionError, suggest
from goalward._declarations.forms import MISSING, resolved_signature, union_of
from goalward._declarations.generics import bindings_for, without_variables
from goalward._declarations.handovers import RunSubagent
from goalward._declarations.mentions import mentioned_by
from goalward._declarations.options import Amount
from goalward._declarations.signatures import read_call, read_need, read_returns, twins_in
from goalward._declarations.soundness import check_action, check_agent, check_message
from goalward._declarations.supplies import under
from goalward._declarations.targets import find_target, result_forms, starting_inputs
from goalward._declarations.type_names import TypeNames, is_name_key
from goalward._declarations.type_names import label as key_label

_COMPILED = "_blueprint"


def blueprint_of(candidate: object, planner: object = None) -> Blueprint:
    """An agent's blueprint, under its own planner or another.

    It is compiled on first use, when every annotation can be resolved.
    """
    declared = declaration_of(candidate)
    blueprint: Blueprint | None = vars(declared).get(_COMPILED)
    if blueprint is None:
        blueprint = vars(declared)[_COMPILED] = _Compiler(declared).compile()
    return under(planner or declared.planner, blueprint)


def extended(base: object, name: str, functions: Iterable[Callable[..., Any]]) -> Agent:
    """An agent with all that another has, and some more functions."""
    more, made = Agent(name, functions), copy(declaration_of(base))
    vars(made).pop(_COMPILED, None)
    made.name, made.functions = name, (*made.functions, *more.functions)
    if not isinstance(base, Agent):
        made._base = base
    return made


def _may_start_a_guarded_step(function: Callable[..., Any]) -> bool:
    """Whether a function runs a subagent that has one at any depth, or that it doesn't name."""
    named = list(mentioned_by(function))
    if not any(value is RunSubagent for value in named):
        return False
    agents = [declaration_of(value) for value in named if is_agent(value)]
    for agent in agents:
        marks = [mark.options for mark in map(step_mark, agent.functions) if mark]
        marks += (subagent._options for subagent in agent.subagents)
        if any(options.has_guard and not options.read_only for options in marks):
            return True
        below = [value for f in agent.functions for value in mentioned_by(f) if is_agent(value)]
        below += (subagent.agent for subagent in agent.subagents)
        agents += (new for new in dict.fromkeys(map(declaration_of, below)) if new not in agents)
    return not agents


class _Compiler:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._methods = agent.methods if isinstance(agent, ClassAgent) else frozenset()
        self._types = TypeNames()
        self._by_name: set[tuple[str, str]] = set()

    def compile(self) -> Blueprint:
        parts = [self._function(function) for function in self._agent.functions]
        # If `transfer` takes a `source` and a `target`, `has_funds(source)` must get the same one.
        self._by_name = {twin for part in parts for twin in twins_in(part.call)}
        if self._by_name:
            parts = [self._function(function) for function in self._agent.functions]
        # A batch's signature depends on what all the other parts take.
        subagents = sorted(self._agent.subagents, key=lambda each: isinstance(each, Each))
        declared: dict[Subagent, Action] = {}
        for subagent in subagents:
            declared[subagent] = self._subagent(subagent, [*parts, *declared.values()])
        parts += (declared[subagent] for subagent in self._agent.subagents)
        steps: dict[str, Action] = {}
        conditions: dict[str, Condition] = {}
        for part in parts:
            if part.name in steps or part.name in conditions:
                raise DefinitionError(
                    f"{self._agent.name} has two parts named {part.name}. Rename one; "
                    "a subagent takes Subagent(agent, name=…)."
                )
            if isinstance(part, Action):
                steps[part.name] = part
            else:
                conditions[part.name] = part
        agent = self._agent
        blueprint = Blueprint(agent.name, agent.description, steps, conditions, self._types)
        check_agent(blueprint)
        return blueprint

    def _function(self, function: Callable[..., Any]) -> Action | Condition:
        mark, name = step_mark(function), function.__name__
        assert mark is not None  # Agent admits only marked functions
        label = f"{self._agent.name}.{name}"
        signature = self._signature(function, label, mark, function)
        call = self._call(function, signature, label, takes_self=function in self._methods)
        if mark.kind == "condition":
            check_message(mark.otherwise, call, f"The otherwise message of {label}")
            return Condition(name, call, mark.otherwise)
        description = inspect.cleandoc(function.__doc__ or "")
        step = self._action(name, description, call, signature.return_annotation, mark)
        may_commit = not step.undo and _may_start_a_guarded_step(function)
        return replace(step, may_commit=True) if may_commit else step

    def _signature(
        self, function: Callable[..., Any], label: str, mark: StepMark, step: Callable[..., Any]
    ) -> inspect.Signature:
        """The signature of a step or of its cost, with every type variable filled in."""
        agent = self._agent
        bindings = bindings_for(step, agent.cls) if isinstance(agent, ClassAgent) else {}
        signature = resolved_signature(function, label, mark.scope, bindings)
        return without_variables(signature, label, bindings, agent.name)

    def _call(
        self,
        function: Callable[..., Any],
        signature: inspect.Signature,
        label: str,
        takes_self: bool,
    ) -> Call:
        options: dict[str, Any] = {"takes_self": takes_self, "by_name": self._by_name}
        return read_call(function, signature, label, self._types, **options)

    def _subagent(self, subagent: Subagent, others: list[Action | Condition]) -> Action:
        child = blueprint_of(subagent.agent)
        target = find_target(child, subagent.goal)
        if subagent.goal is None and len(target.steps) != 1:
            raise DefinitionError(
                f"{self._agent.name} has the subagent {child.name}, which has "
                f"{len(target.steps)} goals. Say what it is for: Subagent({child.name}, goal=…)."
            )

        async def hand_over(**_inputs: object) -> RunSubagent[Any]:
            return RunSubagent(subagent.agent, subagent.goal)

        needs = tuple(map(self._adopt, starting_inputs(child, target)))
        returns = union_of(result_forms(child, target, named=not subagent._options.output))
        batch = None
        if isinstance(subagent, Each):
            result = union_of(result_forms(child, target, named=False))
            needs, returns, batch = each_signature(subagent, needs, result, others, self._types)
        description = child.description or child.steps[target.steps[0]].description
        call = Call(hand_over, needs, is_async=True)
        mark = StepMark("action", subagent._options, {})
        step = self._action(subagent.name, description, call, returns, mark)
        # A parent treats a child's steps as its own, whatever it says of the step as a whole.
        is_read_only = all(each.is_read_only for each in child.steps.values()) and not step.undo
        is_guarded = step.options.has_guard and not is_read_only
        may_commit = is_guarded or any(each.may_commit for each in child.steps.values())
        step = replace(step, is_read_only=is_read_only, may_commit=may_commit and not step.undo)
        return replace(step, subagent=subagent, batch=batch)

    def _adopt(self, need: Need) -> Need:
        """A child's need, in this agent's names for its types."""
        name = next((key_label(key) for key in need.keys if is_name_key(key)), need.parameter)
        keys = read_need(name, need.annotation, self._types).keys
        return need._replace(keys=keys, has_default=not need.required)

    def _action(
        self, name: str, description: str, call: Call, returns: Any, mark: StepMark
    ) -> Action:
        label, options = f"{self._agent.name}.{name}", mark.options
        branches, may_be_none, asked = read_returns(returns, options.output, label, self._types)
        is_read_only = options.read_only
        if is_read_only is None:
            is_read_only = self._agent.read_only and not (options.has_guard or options.undo)
        step = Action(
            name,
            description,
            call,
            options,
            branches,
            is_goal=mark.kind == "goal",
            may_be_none=may_be_none,
            asks=bool(asked or options.confirm),
            cost=self._amount(options.cost, f"The cost of {label}", call, mark),
            value=self._amount(options.value, f"The value of {label}", call, mark),
            is_read_only=is_read_only,
            may_commit=options.has_guard and not (is_read_only or options.undo),
            undo=self._undo(label, call, mark) if options.undo else None,
            awaits=asked,
        )
        check_action(step, label, asked)
        return step

    def _undo(self, step: str, owner: Call, mark: StepMark) -> Call:
        given, label = mark.options.undo, f"The undo of {step}"
        cls = self._agent.cls if isinstance(self._agent, ClassAgent) else object
        # A method is looked up by its name, so that a subclass can override it.
        bases = (member for base in cls.__mro__ for member in vars(base).items())
        name = given if isinstance(given, str) else next((n for n, m in bases if m is given), "")
        function: Any = getattr(cls, name, None) if name else given
        if not callable(function):
            raise DefinitionError(
                f"{step} has undo={given!r}, which is no method of the agent. Pass a function, "
                f"or a method's name. {suggest(name, members(cls)) if cls is not object else ''}"
            )
        takes_self = bool(name) and inspect.isfunction(members(cls)[name])
        signature = self._signature(function, label, mark, owner.function)
        call = self._call(function, signature, label, takes_self)
        if call.ai:
            raise DefinitionError(f"{label} takes Ai. An undo must not depend on a model.")
        return call

    def _amount(self, amount: Amount, label: str, owner: Call, mark: StepMark) -> float | Call:
        if not callable(amount):
            return amount
        signature = self._signature(amount, label, mark, owner.function)
        # A lambda can't be annotated, so it borrows the types of the action's own parameters.
        borrowed = {need.parameter: need.annotation for need in owner.needs}
        parameters = [
            p.replace(annotation=borrowed.get(name, MISSING)) if p.annotation is MISSING else p
            for name, p in signature.parameters.items()
        ]
        takes_self = owner.takes_self and next(iter(signature.parameters), None) == "self"
        signature = signature.replace(parameters=parameters)
        call = self._call(amount, signature, label, takes_self=takes_self)
        if call.is_async or call.context or call.services:
            raise DefinitionError(f"{label} must be a plain function of blackboard values.")
        return call
