"""The faults that an agent's signatures give away."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from goalward._analysis.exclusion import two_points_of_no_return
from goalward._analysis.graphs import key_node, step_node
from goalward._analysis.proofs import route_without
from goalward._analysis.slips import slips_in
from goalward._declarations.blueprint import Action, Blueprint, Need, Target
from goalward._declarations.codec import BadValue
from goalward._declarations.errors import DefinitionError
from goalward._declarations.keeping.flaws import flaws_in
from goalward._declarations.targets import is_supplied, reachable_keys, starting_inputs
from goalward._declarations.type_names import flag_key, label
from goalward._execution.host import Host
from goalward._journal.wording import listed


@dataclass(frozen=True)
class Finding:
    """An `"error"` keeps a goal or a subagent out of reach. A `"warning"` is likely a slip.

    `about` has the nodes of the agent's graph that it concerns, such as `"step:publish"`.
    """

    level: Literal["error", "warning", "info"]
    message: str
    about: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return f"{self.level}: {self.message}"


def _about(step: Action, keys: Iterable[str] = ()) -> tuple[str, ...]:
    return (step_node(step.name), *map(key_node, keys))


class Inspection:
    """Reads one blueprint, and runs none of the user's code."""

    def __init__(self, host: Host, blueprint: Blueprint) -> None:
        self._blueprint, self._name = blueprint, blueprint.name
        reasons = {name: host.why_unavailable(blueprint, s) for name, s in blueprint.steps.items()}
        self._unavailable = {name: reason for name, reason in reasons.items() if reason}

    def of_steps(self, target: Target, *, needs_goals: bool) -> Iterator[Finding]:
        """Steps that are left out or unused, and results that lead nowhere or can't be kept."""
        blueprint = self._blueprint
        for name, reason in self._unavailable.items():
            yield Finding(
                "warning", f"{self._name}.{name} is left out: {reason}", (step_node(name),)
            )
        used = {step.name for step in blueprint.routes((*blueprint.goals.steps, *target.steps))}
        read = frozenset(target.keys).union(*(blueprint.reads[name] for name in used))
        for step in blueprint.steps.values():
            yield from self._types(step)
            if step.name in used:
                yield from self._branches(step, read)
            elif needs_goals and used and not step.value:
                made = listed(label(product.slot) for product in step.products) or "what it posts"
                yield Finding(
                    "warning",
                    f"{self._name}.{step.name} is unused: no goal needs {made}.",
                    _about(step),
                )
        yield from (Finding("warning", slip, _about(step)) for step, slip in slips_in(blueprint))
        named = {claim.name for step in blueprint.steps.values() for claim in step.options.pre}
        for name in (name for name in blueprint.conditions if needs_goals and name not in named):
            yield Finding(
                "warning",
                f"The condition {self._name}.{name} is unused: no `pre` names it.",
                (key_node(flag_key(name)),),
            )

    def of_goal(self, goal: Action, given: list[str] | None) -> Iterator[Finding]:
        """Whether a goal can be reached from some keys, or else from its own `inputs`."""
        blueprint, title = self._blueprint, f"{self._name}.{goal.name}"
        try:
            inputs = starting_inputs(blueprint, Target((goal.name,)))
        except DefinitionError as error:
            yield Finding("error", str(error), _about(goal))
            return
        keys = [key for need in inputs for key in need.keys] if given is None else given
        steps = blueprint.routes([goal.name])
        if gaps := self._gaps(goal, list(steps), keys):
            yield Finding("error", f"{title} is unreachable: {gaps}.", _about(goal))
        elif unions := self._unions_in_the_way(goal, steps, keys):
            yield Finding(
                "error",
                f"{title} is unreachable: it needs two results of {unions} at once.",
                _about(goal),
            )
        elif self._gaps(goal, [step for step in steps if step.name not in self._unavailable], keys):
            out = listed(step.name for step in steps if step.name in self._unavailable)
            yield Finding("error", f"{title} is unreachable with {out} left out.", _about(goal))
        for first, then in islice(two_points_of_no_return(blueprint, goal.name), 1):
            yield Finding(
                "warning",
                f"{title} may pass two points of no return: if {then.name} fails or is declined, "
                f"{first.name} stays in effect. Give one of them an undo, or read_only=True if it "
                "changes nothing.",
                (step_node(first.name), step_node(then.name)),
            )
        needed = [need for need in inputs if need.required]
        if given is None and goal.options.inputs is None and needed:
            names = listed(map(str, needed), most=20)
            about = tuple(key_node(key) for need in needed for key in need.keys)
            yield Finding("info", f"{title} starts from {names}, which nothing makes.", about)
            yield from self._unsupplied_subagents(steps, needed)

    def of_subagents(self, target: Target, given: list[str] | None) -> Iterator[Finding]:
        """The subagents that can't start from the goals' declared `inputs`, or from some keys."""
        blueprint = self._blueprint
        goals = dict.fromkeys((*blueprint.goals.steps, *target.steps))
        try:
            inputs = [n for goal in goals for n in starting_inputs(blueprint, Target((goal,)))]
        except DefinitionError:
            return  # `of_goal` reports it.
        # Where a goal declares no `inputs`, a caller may give whatever is missing.
        if goals and all(blueprint.steps[goal].options.inputs is not None for goal in goals):
            keys = [*(key for need in inputs for key in need.keys), *(given or ())]
            for step, lacking in self._lacking(blueprint.steps.values(), keys):
                yield Finding(
                    "error",
                    f"The subagent {self._name}.{step.name} can never start: it needs {lacking}, "
                    f"which {self._name} can't supply. Add a step that makes it, or list it in "
                    "the goal's `inputs`.",
                    _about(step),
                )
        elif given is not None:
            wanted = (s for s in blueprint.routes(target.steps) if s.makes.isdisjoint(given))
            for step, lacking in self._lacking(wanted, given):
                yield Finding(
                    "warning",
                    f"The subagent {self._name}.{step.name} can't start with these inputs: it "
                    f"needs {lacking}.",
                    _about(step),
                )

    def _lacking(self, steps: Iterable[Action], given: list[str]) -> Iterator[tuple[Action, str]]:
        blueprint = self._blueprint
        keys = reachable_keys(blueprint, blueprint.steps.values(), given)
        for step in (step for step in steps if step.subagent):
            needs = (n for n in blueprint.needs_of(step) if n.required and keys.isdisjoint(n.keys))
            if lacking := listed(map(str, needs)):
                yield step, lacking

    def _unsupplied_subagents(
        self, steps: tuple[Action, ...], needed: list[Need]
    ) -> Iterator[Finding]:
        own = {
            key
            for s in steps
            if not s.subagent
            for n in self._blueprint.needs_of(s)
            for key in n.keys
        }
        has_start = any(not own.isdisjoint(need.keys) for need in needed)
        for step in (step for step in steps if step.subagent and has_start):
            alone = [
                n
                for n in needed
                if own.isdisjoint(n.keys) and n.keys in (m.keys for m in step.call.needs)
            ]
            if alone:
                yield Finding(
                    "warning",
                    f"The subagent {self._name}.{step.name} needs {listed(map(str, alone))}, which "
                    f"no step of {self._name} makes or takes. Add one, or list it in the goal's "
                    "`inputs`.",
                    _about(step, (key for need in alone for key in need.keys)),
                )

    def _gaps(self, goal: Action, steps: list[Action], given: list[str]) -> str:
        """Why some steps can't lead from some keys to a goal; nothing if they can."""
        blueprint = self._blueprint
        usable = [step for step in steps if not self._contradiction(step)]
        flags: set[str] = set()
        while True:
            open_steps = [step for step in usable if self._flags_wanted(step) <= flags]
            keys = reachable_keys(blueprint, open_steps, given)
            able = [step for step in open_steps if is_supplied(blueprint, step, keys)]
            if goal in able:
                return ""
            posted = {c.name for step in able for c in step.options.post if c.holds}
            if posted <= flags:
                break
            flags |= posted
        return (
            "; ".join([gap for step in steps for gap in self._lacks(step, keys, flags)][-6:])
            or "it is left out"
        )

    def _unions_in_the_way(self, goal: Action, steps: tuple[Action, ...], given: list[str]) -> str:
        unions = [step.name for step in steps if len(step.branches) > step.options.max_runs]
        is_barred = unions and route_without(self._blueprint, None, goal.name, set(given)) is None
        return listed(unions, "or") if is_barred else ""

    def _lacks(self, step: Action, keys: set[str], flags: set[str]) -> Iterator[str]:
        if contradiction := self._contradiction(step):
            yield f"{step.name} needs both {contradiction} and not {contradiction}"
        for need in self._blueprint.needs_of(step):
            if need.required and keys.isdisjoint(need.keys):
                is_made = not self._blueprint.producers.keys().isdisjoint(need.keys)
                yield f"{step.name} needs {need}" + ", which nothing makes" * (not is_made)
        for flag in sorted(self._flags_wanted(step) - flags):
            yield f"{step.name} needs the flag {flag}, which is never set before it"

    def _flags_wanted(self, step: Action) -> set[str]:
        return {c.name for c in step.options.pre if c.holds} - self._blueprint.conditions.keys()

    @staticmethod
    def _contradiction(step: Action) -> str | None:
        pre = step.options.pre
        return next((name for name, holds in pre if (name, not holds) in pre), None)

    def _branches(self, step: Action, read: frozenset[str]) -> Iterator[Finding]:
        if len(step.branches) < 2 or step.is_goal:
            return
        for branch in step.branches:
            keys = [key for product in branch.products for key in product.keys]
            if read.isdisjoint(keys) and read.isdisjoint(
                flag_key(c.name) for c in step.options.post
            ):
                made = listed(product.keys[0] for product in branch.products)
                yield Finding(
                    "warning",
                    f"{self._name}.{step.name} may return {made}, which leads nowhere: no step on "
                    "the way to a goal takes it. Add one, or the run will be stuck there.",
                    _about(step, (product.slot for product in branch.products)),
                )

    def _types(self, step: Action) -> Iterator[Finding]:
        title = f"{self._name}.{step.name}"
        for product in step.products:
            about = _about(step, [product.slot])
            try:
                flaws = flaws_in(product.form, product.keys[0])
            except BadValue as error:
                yield Finding("error", f"{title} can't return its result. {error}", about)
                continue
            for flaw in flaws:
                if flaw.is_avoidable:
                    said = f"{title} fails if its result has anything in {flaw.place}."
                    yield Finding("warning", f"{said} That {flaw.reason}", about)
                else:
                    yield Finding("error", f"{title} can't return its result. {flaw}", about)
