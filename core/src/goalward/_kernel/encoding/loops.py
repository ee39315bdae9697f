"""Tells a step that goes round a loop from one that merely changes a value."""

from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key, label

_KNOWN: WeakKeyDictionary[Blueprint, dict[tuple[str, str], frozenset[Claim]]] = WeakKeyDictionary()


def loop_guards(blueprint: Blueprint, step: Action, key: str) -> frozenset[Claim]:
    """The preconditions under which a step that may repeat comes round to revising a key."""
    return _guards_on_the_way(blueprint, step, key) if step.options.max_runs > 1 else frozenset()


def _guards_on_the_way(blueprint: Blueprint, step: Action, key: str) -> frozenset[Claim]:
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


def idle_revisers(blueprint: Blueprint, steps: Iterable[Action]) -> Iterator[tuple[Action, str]]:
    """The steps that may repeat and revise what a `pre` of some others tests, but never run for it.

    Each comes with the rest of a sentence that says so.
    """
    if not blueprint.has_loops:
        return
    for claim in dict.fromkeys(claim for step in steps for claim in step.options.pre):
        test = blueprint.conditions.get(claim.name)
        keys = [key for need in test.call.needs for key in need.keys] if test else []
        makers = [(step, key) for key in keys for step in blueprint.producers.get(key, ())]
        revisers = [(s, key) for s, key in makers if _reads_its_own(blueprint, s, key)]
        if any(_may_turn(blueprint, step, key, claim) for step, key in revisers):
            continue
        for step, key in revisers:
            if step.options.max_runs > 1:
                yield (
                    step,
                    (
                        f"revises the {label(key)} that {claim.name} tests, but is never run to "
                        f'change that. If it is meant to, give it pre="{claim.opposite}".'
                    ),
                )


def _reads_its_own(blueprint: Blueprint, step: Action, key: str) -> bool:
    readers = blueprint.consumers.get(key, ())
    return any(r is step or step.name in blueprint.downstream(r.name) for r in readers)


def _may_turn(blueprint: Blueprint, step: Action, key: str, claim: Claim) -> bool:
    named = (*step.options.pre, *step.options.post, *loop_guards(blueprint, step, key))
    return any(each.name == claim.name for each in named)
