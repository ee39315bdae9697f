"""Puts the legal steps to a model, and follows the cheapest plan where that gives no choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from goalward import DefinitionError, GoalwardError, NoPlan, UserInput
from goalward.planning import Decision, Finish, GiveUp, Plan, Situation, Start, Step, Wait
from goalward_goap import Goap
from goalward_supervisor._choice import Assignment, Choice, choice_among
from goalward_supervisor._prompts import correction, question, standard_brief, system_prompt
from goalward_supervisor._rules import at_once, fault_in, legal_steps

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_REQUESTS = 2
_LONGEST_FAULT = 300


@dataclass(frozen=True)
class Supervisor:
    """Has a model choose among the runnable steps that keep a goal in reach.

    `instructions` are added to its system prompt. `model` is a role, a `"provider:name"` or a
    chat model.
    """

    instructions: str = ""
    model: "str | BaseChatModel" = field(default="default", repr=False)
    needs_goals = True
    writes_briefs = True

    def __post_init__(self) -> None:
        if not isinstance(self.instructions, str):
            raise DefinitionError(
                f"A supervisor's instructions are text, not a {type(self.instructions).__name__}."
            )
        is_name = isinstance(self.model, str) and all(self.model.split(":", 1))
        if not (is_name or hasattr(self.model, "ainvoke")):
            raise DefinitionError(
                'A supervisor\'s model is a role such as "default", a "provider:name" such as '
                '"ollama:qwen3", or a LangChain chat model.'
            )

    async def plan(self, situation: Situation) -> Plan:
        """The cheapest plan, which is what it follows where the model makes no choice."""
        return await Goap().plan(situation)

    async def decide(self, situation: Situation) -> Decision:
        """Start the next round of steps, once the last round has ended."""
        if reached := situation.reached:
            return Finish(reached[0].name, reason=f"It reached {reached[0].name}.")
        if situation.running:
            return Wait()
        legal = await legal_steps(situation)
        if not legal:
            return await self._follow_the_plan(
                situation, "no step is proved to keep a goal in reach"
            )
        if len(legal) == 1 and not legal[0].takes_brief:
            return Start([legal[0].name], reason="the only step that keeps a goal in reach")
        answer = await self._ask(situation, legal)
        if isinstance(answer, str):
            return await self._follow_the_plan(situation, answer)
        return _start(_for_this_round(answer, situation), legal)

    async def _ask(self, situation: Situation, legal: Sequence[Step]) -> Choice | str:
        """A legal choice, or why there is none."""
        ai, system = situation.ai_for(self.model, requests=1), system_prompt(self.instructions)
        messages = [("human", question(situation, legal))]
        for _ in range(_REQUESTS):
            try:
                reply = await ai.create(choice_among(legal), messages, system=system)
            except GoalwardError as error:
                failure = f"the model made no choice: {str(error)[:_LONGEST_FAULT].rstrip('.')}"
                said, fault = "(no valid reply)", "it is not JSON in the required form"
            else:
                choice = _completed(reply, legal, situation)
                if (found := await fault_in(choice.steps, legal, situation)) is None:
                    return choice
                failure = f"the model's choice was refused after a correction: {found}"
                said, fault = reply.model_dump_json(), found
            messages += [("ai", said), ("human", correction(fault, legal))]
        return failure

    async def _follow_the_plan(self, situation: Situation, why: str) -> Decision:
        try:
            plan = await self.plan(situation)
        except NoPlan:
            return GiveUp()
        first = [step for step in situation.steps if step.name == plan.actions[0]]
        reason = f"fallback to the next step of the cheapest plan, {plan}, as {why}"
        choice = Choice(steps=[Assignment(name=plan.actions[0])], reason=reason)
        return _start(_completed(choice, first, situation), first)


def _completed(choice: Choice, legal: Sequence[Step], situation: Situation) -> Choice:
    """The choice with every brief filled in, and goals last, so that they wait for the others."""
    briefed = {step.name: step for step in legal if step.takes_brief}
    goals = {step.name for step in legal if step.is_goal}
    steps = [
        Assignment(name=each.name, brief=standard_brief(situation, briefed[each.name]))
        if each.name in briefed and not each.brief.strip()
        else each
        for each in sorted(choice.steps, key=lambda each: each.name in goals)
    ]
    return Choice(steps=steps, reason=choice.reason.strip() or "the model gave no reason")


def _for_this_round(choice: Choice, situation: Situation) -> Choice:
    """The choice, less the steps that would act on what is not known yet. A goal may wait."""
    together, goals = at_once(choice.steps, situation), {goal.name for goal in situation.goals}
    now = [each for each in choice.steps if each in together or each.name in goals]
    if later := ", ".join(each.name for each in choice.steps if each not in now):
        note = f"put off, as it can't run beside the others: {later}"
        return Choice(steps=now, reason=f"{choice.reason} ({note})")
    return choice


def _start(choice: Choice, legal: Sequence[Step]) -> Start:
    briefed = {step.name for step in legal if step.takes_brief}
    inputs = [[UserInput(content=a.brief)] if a.name in briefed else [] for a in choice.steps]
    names = [each.name for each in choice.steps]
    return Start(names, inputs if any(inputs) else None, reason=choice.reason)
