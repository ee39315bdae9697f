"""Finds the goals that no conversation could reach."""

from collections.abc import Iterator, Sequence
from typing import Any

from goalward import GoalwardError
from goalward.extending import Finding
from goalward_chat._given import held_from
from goalward_chat._offers import Offer, Offers
from goalward_chat._setup import Setup


def findings_on(setup: Setup, types: Sequence[Any], given: Sequence[object]) -> Iterator[Finding]:
    """The findings on an assistant that is given some values, and values of some types or names."""
    offers, name = setup.offers, setup.name
    try:
        keys = {key for held in held_from(offers, given).values() for key in held.record["keys"]}
    except GoalwardError as error:
        yield Finding("error", str(error))
        return
    for interface in (performer.interface for performer in offers.performers.values()):
        for form in types:
            keys |= interface.outline.keys(form) if isinstance(form, str) else interface.keys(form)
    for kept in offers.keeps:
        if kept not in keys and not offers.maker_of(kept, next(iter(offers.performers))):
            keys.add(kept)
            yield Finding("info", f"{name} keeps {kept}, which no step makes, so it must be given.")
    reach = _reach(offers, keys)
    for offer in offers.all.values():
        if lacking := _lacking(offers, offer, reach[offer.agent]):
            yield Finding(
                "error",
                f"{name} can't reach {offer.name} from asks, keeps and given: it needs "
                f"{', '.join(lacking)}. Add that to asks or given, or add a step that makes it.",
            )
    for ask in offers.asks.values():
        if all(p.reads.isdisjoint(p.interface.keys(ask.form)) for p in offers.performers.values()):
            yield Finding("warning", f"{name} asks for {ask.name}, which no step takes.")


def _reach(offers: Offers, given: set[str]) -> dict[str, frozenset[str]]:
    """The keys that each agent can come by. What one of them makes is kept for the others."""
    while True:
        reach = {n: p.interface.within_reach(given) for n, p in offers.performers.items()}
        if not (
            kept := {key for keys in reach.values() for key in keys & offers.keeps.keys()} - given
        ):
            return reach
        given = given | kept


def _lacking(offers: Offers, offer: Offer, reach: frozenset[str]) -> list[str]:
    """What a goal is short of. Where a step could make that, it is what that step is short of."""
    interface = offers.performers[offer.agent].interface
    outline = interface.outline
    steps, short, roots = [outline.steps[offer.goal]], dict[str, None](), dict[str, None]()
    for step in steps:
        for label, keys in ((p.label, p.keys) for p in interface.requires(step.name)):
            if not reach.isdisjoint(keys):
                continue
            makers = [other for other in outline.steps.values() if other.gives & keys]
            (short if makers else roots)[label] = None
            steps += (maker for maker in makers if maker not in steps)
    return list(roots or short)
