"""The one call of a model in a turn."""

import json
from copy import deepcopy
from functools import lru_cache
from typing import Any

from goalward import Ai
from goalward_chat._commands import Understanding
from goalward_chat._fields import Schema
from goalward_chat._memory import Meaning, Memory, Message
from goalward_chat._offers import Offers
from goalward_chat._setup import Setup, held_keys

_TASK = """\
You turn a person's newest message into commands, as JSON. You carry nothing out.
- pursue: they want one of the goals. Add any values that they give.
- supply: they give or correct values, or answer what was asked.
- decline: they say no to the open question.
- drop: they give up the open request.
- clarify: it is unclear which of some goals they mean.
- say: small talk. Never say that anything has been done.
Give only the fields that they state, in their own words. Leave out the rest.
Most messages are one command, in the form
{"commands":[{"command":"pursue","goal":"GOAL","values":{"TYPE":{"FIELD":"what they said"}}}]}"""


async def understand_with(ai: Ai, setup: Setup, message: Message, memory: Memory) -> Meaning:
    """What the model takes a message to mean. It is shown no kept value, and no run."""
    offers, held = setup.offers, held_keys(memory)
    useful = {
        o.name: offers.useful(o.agent, o.goal, held) for o in offers.open_to(message.scopes, held)
    }
    asks = tuple(name for name in offers.asks if any(name in each for each in useful.values()))
    lines = [_TASK, setup.instructions, "Goals, with the values that each can use:"]
    for name, values in useful.items():
        description = " ".join((offers.all[name].description or offers.all[name].title).split())
        lines.append(f"- {name} ({', '.join(values)}): {description}")
    lines.append("Values:")
    lines += (
        f"- {name}: {_json(_partial(offers.asks[name].schema)['properties'])}" for name in asks
    )
    form = _form(offers, tuple(useful), asks, setup.small_talk)
    system = "\n".join(filter(None, lines))
    understood = await ai.create(form, _prompt(offers, message, memory), system=system)
    return Meaning(commands=understood.model_dump(mode="json")["commands"], source="model")


def _prompt(offers: Offers, message: Message, memory: Memory) -> str:
    """What people wrote is quoted as JSON, so that it can't pass for another part of the prompt."""
    lines = []
    for said, replied in memory.window:
        lines += [f"Person: {_json(said)}"] * bool(said) + [f"Assistant: {_json(replied)}"]
    open = enumerate(request for request in memory.open if not request.serves)
    requests = [("Set aside" if place else "Open request", request) for place, request in open]
    requests += [("Not possible until supply corrects it", memory.stuck)] if memory.stuck else []
    for state, request in requests:
        # What signed the person in has served its purpose, and is not passed around.
        useful = [*offers.useful(request.agent, request.goal, held_keys(memory)), *request.forms]
        values = _json({n: d.fields for n, d in request.drafts.items() if d.fields and n in useful})
        lines.append(f"{state}: {request.goal} {values:.2000}")
    lines += [f"Asked for: {', '.join(memory.needs)}"] * bool(memory.needs)
    lines += ["A question is open."] * bool(memory.shown)
    return "\n".join([*lines, f"Newest message: {_json(message.text)}"])


@lru_cache(maxsize=256)
def _form(
    offers: Offers, goals: tuple[str, ...], asks: tuple[str, ...], small_talk: bool
) -> type[Understanding]:
    """An `Understanding` whose schema has these goals and values, for models that keep to one."""
    goal = {"type": "string", "enum": list(goals)} if goals else {"type": "string"}
    values = _object({name: _partial(offers.asks[name].schema) for name in asks})
    kinds: dict[str, Schema] = {
        "pursue": {"goal": goal, "values": values},
        "supply": {"values": values},
        "decline": {},
        "drop": {},
        "clarify": {"goals": {"type": "array", "items": goal}},
        **({"say": {"text": {"type": "string"}}} if small_talk else {}),
    }
    commands = [
        _object({"command": {"type": "string", "enum": [kind]}, **fields})
        | {"required": ["command", *fields]}
        for kind, fields in kinds.items()
    ]
    listed = {"type": "array", "items": {"anyOf": commands}, "minItems": 1}
    schema = _object({"commands": listed}) | {"title": "Understanding", "required": ["commands"]}

    class Narrowed(Understanding):
        @classmethod
        def __get_pydantic_json_schema__(cls, *_: Any) -> Schema:
            return deepcopy(schema)

    return Narrowed


def _partial(schema: Schema) -> Schema:
    """A schema in which any field may be left out, so that a model need invent none."""
    own = {key: part for key, part in schema.items() if key not in ("required", "title", "default")}
    if "properties" not in own:
        return own
    return own | _object({name: _partial(part) for name, part in own["properties"].items()})


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
