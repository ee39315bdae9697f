"""Tells a step that goes round a loop from one that merely changes a value."""

from weakref import WeakKeyDictionary

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key

_KNOWN: WeakKeyDictionary[Blueprint, dict[tuple[str, str], frozenset[Claim]]] = WeakKeyDictionary()


def loop_guards(blueprint: Blueprint, step: Action, key: str) -> frozenset[Claim]:
    """The preconditions under which a step that may repeat comes round to revising a key."""
    return guards_on_the_way(blueprint, step, key) if step.options.max_runs > 1 else frozenset()


def guards_on_the_way(blueprint: Blueprint, step: Action, key: str) -> frozenset[Claim]:
    """The preconditions of the steps that a step waits for, back as far as a key."""
    known = _KNOWN.setdefault(blueprint, {})
    if (step.name, key) not in known:
        earlier, seen = [step], {step.name}
        for each in earlier:
            keys = [k for need in each.call.needs if need.required for k in need.keys]
            keys += (flag_key(claim.name) for claim in each.options.pre)
            makers = (maker for k in keys for maker in blueprint.producers.get(k, ()))
            for maker in (m for m in makers if key not in m.makes and m.name not in seen):
                seen.add(maker.name)
                earlier.append(maker)
        known[step.name, key] = frozenset(claim for s in earlier[1:] for claim in s.options.pre)
    return known[step.name, key]
