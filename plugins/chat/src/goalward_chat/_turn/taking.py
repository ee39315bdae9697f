"""One turn, from a message's meaning to the reply."""

from goalward import Conflict, Context, Platform
from goalward_chat._memory import Meaning, Memory, Message, Outcome, Request, Said, UsedKey
from goalward_chat._setup import Setup
from goalward_chat._turn.applying import apply_commands
from goalward_chat._turn.asking import ask_for_more, needs_of, offer_goals
from goalward_chat._turn.driving import Driver
from goalward_chat._turn.keeping import take_given
from goalward_chat._turn.requests import Requests
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState

_LONGEST_REMEMBERED = 600


async def take_turn(
    setup: Setup,
    platform: Platform,
    ctx: Context,
    message: Message,
    memory: Memory,
    meaning: Meaning,
    *,
    has_model: bool,
) -> Outcome:
    """Only the process that drives the turn's run is here, so no other changes these requests."""
    turn = TurnState(setup, message, memory, is_plain=not has_model)
    key = message.key and turn.places.key(message.key)
    if key:
        used = UsedKey(number=message.number)
        try:
            await platform.start(setup.key_keeper, used, id=key, caller=ctx.caller)
        except Conflict:
            # The key was used by a turn that the store has forgotten, so it must not count again.
            said = Said(text=setup.wording.repeated, ignored=["The message's key has been used."])
            return Outcome.of(said, memory)
    first = memory.open[0] if memory.open else None
    _forget_what_the_code_lacks(turn)
    take_given(turn)
    apply_commands(turn, meaning)
    turn.said.commands = meaning.commands
    memory.shown = memory.sight = None
    memory.needs, memory.choices, memory.typing = [], [], []
    requests = Requests(turn, Driver(turn, platform, ctx))
    turn.said.news = "\n\n".join(await requests.hear_news())
    await requests.cancel_dropped()
    _finish_reply(turn, meaning, await requests.advance(first))
    _remember(turn)
    if key:
        await platform.wait(key)
    return Outcome.of(turn.said, memory)


def _forget_what_the_code_lacks(turn: TurnState) -> None:
    """A conversation may outlive an agent or an ask of its assistant."""
    memory, offers = turn.memory, turn.setup.offers
    if any(request.agent not in offers.performers for request in memory.open):
        memory.shown = None
        turn.lines.append(turn.setup.wording.cancelled)
    memory.open = [request for request in memory.open if request.agent in offers.performers]
    memory.waiting = [request for request in memory.waiting if request.agent in offers.performers]
    memory.held = {s: held for s, held in memory.held.items() if held.agent in offers.performers}
    if memory.stuck and memory.stuck.agent not in offers.performers:
        memory.stuck = None


def _finish_reply(
    turn: TurnState, meaning: Meaning, asker: tuple[Request, Standing] | None
) -> None:
    wording, is_news = turn.setup.wording, meaning.source == "news"
    if turn.small_talk and (turn.has_effect or turn.lines):
        turn.ignore("Say", "what happens is told from the run")
        turn.small_talk = ""
    is_idle = not (turn.has_effect or turn.small_talk or turn.choice is not None)
    is_lost = is_idle and meaning.source in ("model", "fault")
    turn.is_plain |= is_lost
    turn.lines[:0] = [wording.not_understood] if is_lost else filter(None, [turn.small_talk])
    needs = needs_of(turn, *asker) if asker else []
    if turn.choice is not None:
        offer_goals(turn, turn.choice)
    elif asker:
        # Next to a field, a number would be taken for its value.
        if is_lost and not needs:
            offer_goals(turn, [])
        ask_for_more(turn, *asker)
        turn.lines += [wording.menu_hint] * bool(is_lost and needs)
    elif is_lost or not (turn.lines or (is_news and turn.said.news)):
        offer_goals(turn, [])
    turn.said.text, turn.memory.is_plain = "\n\n".join(turn.lines), turn.is_plain


def _remember(turn: TurnState) -> None:
    replied = "\n\n".join(filter(None, [turn.said.news, turn.said.text]))
    entry = [(turn.message.text or "")[:_LONGEST_REMEMBERED], replied[-_LONGEST_REMEMBERED:]]
    window = [*turn.memory.window, entry]
    turn.memory.window = window[max(len(window) - turn.setup.window, 0) :]
