"""Which steps can carry a result on to a goal, and which would get there without it."""

from collections.abc import Collection, Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.type_names import flag_key

_NONE: frozenset[str] = frozenset()


class Influence:
    """The reach of a result, going by signatures.

    It is `held` under some keys, and `kept` under others for `All` alone. The steps in `sources`
    have it already, and need nothing more. Only `usable` steps, by default all, can pass it on.
    `own` has the keys of the effects themselves, for which no other step may give a stand-in.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        goals: Collection[str],
        own: frozenset[str],
        held: Iterable[str] = (),
        *,
        kept: Iterable[str] = (),
        sources: Iterable[str] = (),
        usable: Collection[str] | None = None,
    ) -> None:
        self._blueprint, self._goals, self._usable = blueprint, tuple(goals), usable
        self._held, self._kept, self._sources = frozenset(held), frozenset(kept), frozenset(sources)
        self._own = own
        self._known_users: dict[frozenset[str], frozenset[str]] = {}
        self.users = self._users(_NONE)
        self.leads_to_goal = not self.users.isdisjoint(goals)

    @cached_property
    def keys(self) -> frozenset[str]:
        """The keys of the result, and of all that can be made from it."""
        return self._held.union(*(self._blueprint.steps[name].makes for name in self.users))

    @cached_property
    def rivals(self) -> frozenset[str]:
        """The steps that serve a goal only on routes that do without the result."""
        return self.rivals_besides(())

    def rivals_besides(self, wanted: Iterable[str]) -> frozenset[str]:
        """The rivals, if some steps are wanted along with all that they need."""
        blueprint = self._blueprint
        serving = {name for name in self._goals if name in self.users}
        pending = [name for name in serving if name not in self._sources]
        serving.update(step.name for step in blueprint.routes(wanted))
        while pending:
            reader = pending.pop()
            for step in (
                s for k in blueprint.reads[reader] for s in blueprint.producers.get(k, ())
            ):
                if step.name not in serving and self._serves(step, reader):
                    serving.add(step.name)
                    pending += [step.name] * (step.name not in self._sources)
        return frozenset(step.name for step in blueprint.routes(self._goals)) - serving - self.users

    def is_displaced_by(self, step: Action) -> bool:
        """Whether a step that doesn't use the result would put its own in that one's place."""
        shared = step.makes & self._own
        takers = (need for key in shared for need in self._blueprint.readers.get(key, ()))
        is_twin = any(not need.gathers for need in takers)
        return is_twin or step.name in self._goals or self.is_displaced_under(step.makes)

    def is_displaced_under(self, keys: frozenset[str]) -> bool:
        """Whether another value with some keys would keep the result from every goal."""
        return self.leads_to_goal and self._users_despite(keys).isdisjoint(self._goals)

    def _serves(self, step: Action, reader: str) -> bool:
        if step.name in self.users:
            return True
        is_still_used = reader not in self.users or reader in self._users_despite(step.makes)
        return is_still_used and not self.is_displaced_by(step)

    def _users_despite(self, keys: frozenset[str]) -> frozenset[str]:
        if (taken := keys & self._contested) not in self._known_users:
            self._known_users[taken] = self._users(taken)
        return self._known_users[taken]

    @cached_property
    def _contested(self) -> frozenset[str]:
        """The keys under which another value could be read in place of one made from the result."""
        blueprint = self._blueprint
        needs = (need for name in self.users for need in blueprint.needs_of(blueprint.steps[name]))
        return self.keys.union(
            *(need.keys for need in needs if not self.keys.isdisjoint(need.keys))
        )

    def _users(self, taken: frozenset[str]) -> frozenset[str]:
        """The steps that the result can get to, if others' values have `taken` some keys."""
        blueprint = self._blueprint
        users = {name for name in self._sources if name in blueprint.steps}
        reached = {*self._held, *self._kept}.union(*(blueprint.steps[n].makes for n in users))
        made = reached - (self._kept - self._held)
        at_hand, pending = frozenset(made), list(reached)
        while pending:
            for step in blueprint.consumers.get(pending.pop(), ()):
                is_usable = self._usable is None or step.name in self._usable
                if is_usable and step.name not in users and self._takes(step, made, at_hand, taken):
                    users.add(step.name)
                    pending += step.makes - made
                    made |= step.makes
        return frozenset(users)

    def _takes(
        self, step: Action, made: set[str], at_hand: frozenset[str], taken: frozenset[str]
    ) -> bool:
        for need in self._blueprint.needs_of(step):
            if need.gathers:
                if not (made.isdisjoint(need.keys) and self._kept.isdisjoint(need.keys)):
                    return True
            # No plan goes out of its way to make an optional value.
            elif taken.isdisjoint(need.keys) and (made if need.required else at_hand) & {
                *need.keys
            }:
                return True
        claims = (flag_key(claim.name) for claim in step.options.pre)
        return any(key in made and key not in taken for key in claims)


_KNOWN: WeakKeyDictionary[Blueprint, dict[object, bool | frozenset[str]]] = WeakKeyDictionary()


def rivals_of(blueprint: Blueprint, goals: tuple[str, ...], step: str) -> frozenset[str]:
    """The steps of the routes that do without a step. There are none if it serves no goal."""
    known = _KNOWN.setdefault(blueprint, {})
    if not isinstance(rivals := known.get((goals, step)), frozenset):
        maker = blueprint.steps.get(step)
        influence = maker and Influence(blueprint, goals, maker.makes, sources=[step])
        rivals = (
            influence.rivals_besides([step]) if influence and influence.leads_to_goal else _NONE
        )
        known[goals, step] = rivals
    return rivals


def leads_to_goal(blueprint: Blueprint, goals: tuple[str, ...], keys: frozenset[str]) -> bool:
    """Whether some goal can be made from a value, or a flag, with these keys."""
    known = _KNOWN.setdefault(blueprint, {})
    if (goals, keys) not in known:
        known[goals, keys] = Influence(blueprint, goals, keys, keys).leads_to_goal
    return bool(known[goals, keys])
