"""An assistant: an agent whose every run is one turn of a conversation."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NewType

from goalward import Agent, Ai, Context, DefinitionError, Event, Platform, Provided, action, goal
from goalward.extending import Finding
from goalward_chat._asks import Ask
from goalward_chat._checking import findings_on
from goalward_chat._memory import Meaning, Message, Outcome, Packed, UsedKey
from goalward_chat._offers import Offers
from goalward_chat._places import prefix_of
from goalward_chat._setup import Setup, plain
from goalward_chat._turn.reading import read_plainly
from goalward_chat._turn.standing import is_for_person
from goalward_chat._turn.taking import take_turn
from goalward_chat._turn.understanding import understand_with
from goalward_chat._wording import NO, YES, Wording

_COST_OF_ASKING = 1


class Assistant(Agent):
    """Lets a person ask for the goals of some agents. List it in `Platform(agents=[…])`.

    `asks` are the only types that a person can supply, each with the cost of asking for it if they
    are given as a dict. Values of the `keeps` types go to every later request. `given` has the
    types that the application gives to each conversation, for `check` to count on.
    """

    def __init__(
        self,
        name: str,
        agents: Iterable[object],
        *,
        asks: Iterable[Any] | Mapping[Any, float] = (),
        keeps: Iterable[Any] = (),
        given: Iterable[Any] = (),
        instructions: str = "",
        description: str = "",
        model: str = "default",
        timeout: float = 60,
        yes: Sequence[str] = YES,
        no: Sequence[str] = NO,
        wording: Wording | None = None,
        small_talk: bool = True,
        window: int = 6,
        max_chars: int = 4000,
    ) -> None:
        if not (isinstance(name, str) and 0 < len(name) <= 40 and name.isprintable()):
            raise DefinitionError(
                'An assistant starts with a name of up to 40 characters: Assistant("Desk", [Shop]).'
            )
        costs = (
            dict(asks)
            if isinstance(asks, Mapping)
            else dict.fromkeys(_listed(asks, "asks"), _COST_OF_ASKING)
        )
        kept, self._given = _listed(keeps, "keeps"), _listed(given, "given")
        _check_types(name, list(costs), kept, self._given)
        for option, number, least in (("window", window, 0), ("max_chars", max_chars, 1)):
            if type(number) is not int or number < least:
                raise DefinitionError(
                    f"{name} has {option}={number!r}. It must be {least} or more."
                )
        for form, cost in costs.items():
            if not (isinstance(cost, int | float) and 0 <= cost < math.inf):
                raise DefinitionError(
                    f"Asking for {form.__name__} must cost 0 or more, not {cost!r}."
                )
        ayes, noes = (frozenset(map(plain, _listed(*each))) for each in ((yes, "yes"), (no, "no")))
        if both := ayes & noes:
            raise DefinitionError(f"{name} has {min(both)!r} in both yes and no. Keep it in one.")
        askable = {form.__name__: Ask(form, cost) for form, cost in costs.items()}
        offers = Offers(name, _listed(agents, "agents"), askable, kept)
        keeper = Agent(f"{name} keys", [note_key], read_only=True)
        words = (ayes, noes, wording or Wording())
        self._setup = Setup(
            name, offers, keeper, instructions, *words, window, max_chars, small_talk
        )
        starts = [keeper, *(performer.agent for performer in offers.performers.values())]
        steps = _steps(self._setup, model, timeout)
        super().__init__(name, steps, description=description, starts=starts)

    def __repr__(self) -> str:
        return f"Assistant({self.name!r})"

    @property
    def goals(self) -> dict[str, str]:
        """What a person can ask for: each goal's name, and the first line of its description."""
        return {name: offer.title for name, offer in self._setup.offers.all.items()}

    def puts_to_person(self, asked: Event) -> bool:
        """Whether a `question_asked` event is one that a conversation of its own shows."""
        is_own = asked.run_id.startswith(prefix_of(self.name))
        return is_own and is_for_person(asked, self._setup.offers.asks)

    def findings(self, *given: object) -> list[Finding]:
        """What `check` reports of it, if its conversations are given these values."""
        return list(findings_on(self._setup, self._given, given))


@goal
async def note_key(used: UsedKey) -> int:
    """Note which turn took a message's key."""
    return used.number


def _steps(setup: Setup, model: str, timeout: float) -> list[Callable[..., Any]]:
    """With no model, or one that fails, the planner takes the dearer route: the menu."""

    @action(model=model, timeout=timeout, read_only=True)
    async def understand(message: Message, packed: Packed, ai: Ai) -> Meaning:
        """Have the model say what the message means."""
        return await understand_with(ai, setup, message, packed.memory())

    @goal(model=model)
    async def reply(
        message: Message,
        packed: Packed,
        meaning: Meaning,
        platform: Provided[Platform],
        ctx: Context,
        ai: Ai | None,
    ) -> Outcome:
        """Carry out what the message means."""
        memory = packed.memory()
        return await take_turn(setup, platform, ctx, message, memory, meaning, has_model=bool(ai))

    @goal(model=model, cost=1)
    async def reply_by_menu(
        message: Message, packed: Packed, platform: Provided[Platform], ctx: Context, ai: Ai | None
    ) -> Outcome:
        """Take the message as a choice from the menu, or as one field."""
        memory = packed.memory()
        meaning = read_plainly(setup, message.text or "", memory, has_model=bool(ai))
        return await take_turn(setup, platform, ctx, message, memory, meaning, has_model=False)

    return [understand, reply, reply_by_menu]


def _listed(items: Any, option: str) -> list[Any]:
    if isinstance(items, str | type) or not isinstance(items, Iterable):
        raise DefinitionError(f"An assistant's {option} are a list: {option}=[{items!r:.60}].")
    return list(items)


def _check_types(name: str, asks: list[Any], keeps: list[Any], given: list[Any]) -> None:
    names: dict[str, Any] = {}
    for form in (*asks, *keeps):
        if not isinstance(form, type | NewType) or form.__module__ in (
            "builtins",
            "datetime",
            "decimal",
        ):
            raise DefinitionError(
                f"{name} lists {form!r:.60}, which is not a type of your own. Use a pydantic "
                "model, a dataclass, an enum or a NewType."
            )
        if names.setdefault(form.__name__, form) is not form:
            raise DefinitionError(f"{name} lists two types named {form.__name__}. Rename one.")
    for option, forms in (("keeps", keeps), ("given", given)):
        for ask in asks:
            if clash := next((form for form in forms if form in _lineage(ask)), None):
                kind = "" if clash is ask else f", as {ask.__name__} is one"
                raise DefinitionError(
                    f"{name} has {clash.__name__} in both asks and {option}{kind}, so a message "
                    "could forge it. Ask for another type, from which a step makes this one."
                )


def _lineage(form: Any) -> list[Any]:
    if isinstance(form, NewType):
        return [form, *_lineage(form.__supertype__)]
    return list(getattr(form, "__mro__", [form]))
