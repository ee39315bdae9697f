"""Ends a reply with what the person is to say next: some fields, a yes or a no, or a choice."""

from dataclasses import fields as fields_in
from hashlib import sha256
from typing import Any

from pydantic_core import to_jsonable_python

from goalward import Question
from goalward_chat._memory import Request
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState
from goalward_chat._turn.telling import question_text


def needs_of(turn: TurnState, request: Request, standing: Standing) -> list[str]:
    """The types to ask for. One that the person has begun on, unasked, comes first."""
    useful, drafts = turn.useful(request), request.drafts
    begun = [n for n in useful if n in drafts and drafts[n].missing and n not in standing.forms]
    begun = [n for n in begun if drafts[n].fields or drafts[n].sent is not None]
    return begun + [name for name in turn.setup.offers.asks if name in standing.forms]


def ask_for_more(turn: TurnState, request: Request, standing: Standing) -> None:
    """Ask for what a request lacks or, once it lacks nothing, for its approval."""
    memory, wording = turn.memory, turn.setup.wording
    if needs := needs_of(turn, request, standing):
        ask = turn.setup.offers.asks[needs[0]]
        missing = (request.drafts.get(ask.name) or ask.blank()).missing or ask.blank().missing
        fields = [ask.fields[name] for name in missing if name in ask.fields]
        fields = fields[:1] if turn.is_plain else fields
        prompts = (field.prompt(wording, is_plain=turn.is_plain) for field in fields)
        turn.lines.append(wording.ask.format(fields="; ".join(prompts)))
        memory.needs = turn.said.needs = needs
        memory.typing = [ask.name, fields[0].name] if len(fields) == 1 else []
    else:
        question = standing.approvals[0]
        turn.lines.append(text := question_text(turn, request, standing, question))
        memory.sight = sha256(f"{question.id} {text}".encode()).hexdigest()[:32]
        memory.shown, turn.said.questions = question.id, [_as_json(question)]


def offer_goals(turn: TurnState, goals: list[str]) -> None:
    """Offer some goals by number or, with none, all that there are."""
    offers, wording = turn.setup.offers, turn.setup.wording
    allowed = [offer.name for offer in offers.open_to(turn.message.scopes, turn.held)]
    chosen = [name for name in goals if name in allowed]
    names = turn.memory.choices = turn.said.choices = chosen or allowed
    turn.memory.menu = names
    heading = wording.clarify if chosen else wording.menu if allowed else wording.no_goals
    lines = (f"{number}. {offers.all[name].title}" for number, name in enumerate(names, 1))
    turn.lines.append("\n".join([heading, *lines]))


def _as_json(question: Question) -> Any:
    return to_jsonable_python({f.name: getattr(question, f.name) for f in fields_in(question)})
