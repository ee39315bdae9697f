"""Says what a run is missing, and why each way to get it is closed."""

from collections.abc import Iterator

from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key, is_flag_key, label
from goalward._journal.payloads import Cause, Remedy
from goalward._journal.wording import listed
from goalward._kernel import undoing
from goalward._kernel.encoding.loops import idle_revisers
from goalward._kernel.explaining.advice import advice_for, with_article
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.explaining.imagining import Imagination, Repair
from goalward._kernel.explaining.prospects import Prospects
from goalward._kernel.explaining.remedies import Remedies
from goalward._kernel.explaining.repairs import Repairs, Suspects, singly, smallest
from goalward._kernel.explaining.trail import Trail
from goalward._kernel.preconditions import runs_left
from goalward._kernel.state import RunState, Setup, TreeState

_NO_ORDER = "Each step's needs could be met, but in no order that serves them all."


def dead_end(
    run: RunState, setup: Setup, reason: str = "", tree: TreeState | None = None
) -> Explanation:
    """Why a run can't reach its goals, from those down to the causes. `reason` is the planner's.

    With its `tree`, the advice allows for its children, and for what is about to be undone.
    """
    return _Inquiry(run, setup, reason, tree).explanation()


class _Inquiry:
    def __init__(self, run: RunState, setup: Setup, reason: str, tree: TreeState | None) -> None:
        self._run, self._setup, self._blueprint = run, setup, setup.blueprint
        self._reason, self._tree = reason, tree
        self._prospects, self._imagination = Prospects(run, setup), Imagination(run, setup)
        has_goals = 0 < len(self._prospects.goals) == len(run.target.steps)
        # A planner may give up though there is a plan, and then no repair is called for.
        self._has_no_plan = has_goals and not self._imagination.trial(())
        self._trail = Trail(run, setup, self._prospects, reason, has_no_plan=self._has_no_plan)

    def explanation(self) -> Explanation:
        goals, name = self._prospects.goals, self._blueprint.name
        aim = f"reach {listed((goal.name for goal in goals), 'or')}" if goals else "go on"
        headline = f"{name} can't {aim}. {self._reason}".strip()
        if not self._has_no_plan:
            return Explanation(headline, self._causes((), []), [] if goals else self._unread())
        suspects, children = Suspects(self._run, self._setup), self._stuck_children()
        blamed, remedies = self._blamed(suspects), list[Remedy]()
        if self._are_limits_of_a_loop(blamed):
            headline += f" Its loop is stopped by the max_runs of {listed(self._maxima(blamed))}."
        if not self._is_for_good(suspects):
            results = sorted(self._trail.cures, key=lambda key: -self._trail.cures[key])
            remedies = Remedies(
                self._run, self._setup, suspects, children, self._after_undoing()
            ).find(results)
        cures = [key for remedy in remedies for key in remedy.get("give", ())]
        causes = self._causes((*blamed, *self._mended_by(remedies)), cures)
        notes = [*self._conflicts()] if self._prospects.suffices() else self._unread()
        if not (causes or notes):
            notes.append(_NO_ORDER)
        notes += (*self._idle_revisers(causes), *self._wants_of_children(children, remedies))
        advice = advice_for(remedies, self._blueprint, self._run.board)
        return Explanation(headline, causes, notes, advice, remedies=remedies)

    def _are_limits_of_a_loop(self, repairs: Repairs) -> bool:
        blueprint = self._blueprint
        if not (repairs and blueprint.has_loops and all(r.kind == "runs" for r in repairs)):
            return False
        steps = (blueprint.steps[repair.of] for repair in repairs)
        return all(s.options.max_runs > 1 or s.name in blueprint.downstream(s.name) for s in steps)

    def _maxima(self, limits: Repairs) -> Iterator[str]:
        return (f"{r.of} ({self._blueprint.steps[r.of].options.max_runs})" for r in limits)

    def _blamed(self, suspects: Suspects) -> Repairs:
        """A loop's limit is at fault first, and a precondition only if nothing else is."""
        steps = self._blueprint.steps
        repeated = [repair for repair in suspects.limited if steps[repair.of].options.max_runs > 1]
        if found := smallest(self._imagination, suspects, singly(repeated), alternatives=1):
            return found[0]
        facts = singly(suspects.missing, suspects.unequipped, suspects.closed, suspects.untestable)
        facts += singly(suspects.limited)
        causes = self._causes((), [])
        told = (
            r for r in (*suspects.used, *suspects.claims) if any(_tells_of(c, r) for c in causes)
        )
        for more in ([], singly(told), singly(suspects.used), singly(suspects.claims)):
            self._imagination.renew()
            if found := smallest(self._imagination, suspects, facts + more, alternatives=1):
                return found[0]
        return ()

    def _mended_by(self, remedies: list[Remedy]) -> Iterator[Repair]:
        """The run's own steps whose repair is enough without an input, and which are so causes."""
        for remedy in (remedy for remedy in remedies if "give" not in remedy):
            repairs = [
                *(Repair("retry", name) for name in remedy.get("retry", ())),
                *(Repair("equip", name) for name in remedy.get("equip", ())),
                *(Repair("runs", name) for name in remedy.get("runs", ())),
            ]
            yield from (repair for repair in repairs if repair.of in self._blueprint.steps)

    def _is_for_good(self, suspects: Suspects) -> bool:
        """A run that ends as declined can't be resumed."""
        statuses = {past.closed.status for past in self._run.past.values() if past.closed}
        return "declined" in statuses and "failed" not in statuses and not suspects.untestable

    def _causes(self, blamed: Repairs, cures: list[str]) -> list[Cause]:
        causes = []
        for depth, step, (text, because_of, cure, keys, _) in self._trail.reasons:
            cause = Cause(step=step.name, text=text, is_root=not because_of, depth=depth)
            if keys and is_flag_key(keys[0]):
                cause |= {"condition": label(keys[0]), "is_root": True}
            elif keys:
                cause |= {"needs": list(keys), "makers": [maker.name for maker in because_of]}
            if cure and cure in cures:
                cause["cure"] = cure
            causes.append(cause)
        for repair in blamed:
            if not any(_tells_of(cause, repair) for cause in causes):
                causes.append(self._cause_of(repair))
        if causes and not any(cause["is_root"] for cause in causes):  # The needs form a circle.
            causes[-1]["is_root"] = True
        return causes

    def _cause_of(self, repair: Repair) -> Cause:
        """What stands in the way only further on, where the trail from the goals doesn't lead."""
        blueprint, (kind, name, claim) = self._blueprint, repair
        cause = Cause(step=name, text="", is_root=True, depth=1)
        if kind == "give":
            reader = blueprint.consumers[name][0].name
            text = f"{reader} needs {label(name)}, which the run was not given"
            return cause | {"step": reader, "text": text, "needs": [name], "makers": []}
        if kind == "retest":
            reader = blueprint.claimants[name][0][0]
            text = f"{reader} needs {name}, which couldn't be evaluated"
            return cause | {"step": reader, "text": text, "condition": name}
        step = blueprint.steps[name]
        if claim:
            makers = blueprint.producers.get(flag_key(claim.name), ())
            others = listed((s.name for s in makers if claim.opposite in s.options.post), "or")
            why = f"which no longer holds after {others}" if others else "which can't hold by then"
            return cause | {"text": f"{name} needs {claim}, {why}", "condition": claim.name}
        if kind == "runs" and runs_left(self._run, step):
            why = f"would have to run more often than it may (max_runs={step.options.max_runs})"
            return cause | {"text": f"{name} {why}"}
        spent = f"{self._prospects.last_time(step)}, and has no newer input to run again on"
        return cause | {"text": "\n".join(self._prospects.why_closed(step)) or spent}

    def _stuck_children(self) -> dict[str, list[RunState]]:
        closed = (past.closed for past in self._run.past.values() if past.closed)
        stuck = [ended.attempt for ended in closed if ended.status == "stuck"]
        tree, found = self._tree, dict[str, list[RunState]]()
        for attempt in stuck:
            children = tree.children_of(self._run, attempt.id) if tree else ()
            if children := [child for child in children if child.stop and "causes" in child.stop]:
                found[attempt.step] = children
        return found

    def _wants_of_children(
        self, children: dict[str, list[RunState]], remedies: list[Remedy]
    ) -> Iterator[str]:
        """What a child lacks that no resume can bring it."""
        for step, (child, *_) in children.items():
            own = child.stop.get("remedies", []) if child.stop else []
            keys = own[0].get("give", []) if own and "forged" not in own[0] else []
            lacking = [key for key in keys if key not in child.board.fresh]
            if lacking and not any({*lacking} <= {*each.get("give", ())} for each in remedies):
                values = listed(with_article(label(key)) for key in lacking)
                yield f"A resume can't give {child.path[-1]} {values}: {step} has to pass that on."

    def _after_undoing(self) -> Imagination:
        run, tree = self._run, self._tree
        if not (tree and run.held) or undoing.in_doubt(tree, run):
            return self._imagination
        request = undoing.request(tree, run, run.holds, "")
        return Imagination(run, self._setup, request) if request["order"] else self._imagination

    def _conflicts(self) -> Iterator[str]:
        """Where each need could be met, but not all in one run."""
        steps = self._trail.examined.values()
        wanted = frozenset[str]().union(*(self._blueprint.reads[step.name] for step in steps))
        for step in (step for step in steps if step.options.max_runs == 1):
            made = (p for branch in step.branches for p in branch.products[:1])
            useful = [p.keys[0] for p in made if not wanted.isdisjoint(p.keys)]
            if len(useful) > 1:
                yield f"{step.name} returns {listed(useful, 'or')}, never both. A tuple gives both."
        once = (
            step for step in steps if step.options.max_runs == 1 or not self._blueprint.has_loops
        )
        claims = {claim: step.name for step in once for claim in step.options.pre}
        for (name, holds), step_name in claims.items():
            if holds and (other := claims.get(Claim(name, False))):
                yield f"{step_name} needs {name} and {other} needs not {name}: never both."

    def _idle_revisers(self, causes: list[Cause]) -> Iterator[str]:
        held_up = (self._blueprint.steps[cause["step"]] for cause in causes if "condition" in cause)
        return (f"{step.name} {why}" for step, why in idle_revisers(self._blueprint, held_up))

    def _unread(self) -> list[str]:
        given = (v for v in self._run.board.values.values() if v.step is None and v.order)
        unread = [
            v.record["type"] for v in given if self._blueprint.readers.keys().isdisjoint(v.keys)
        ]
        return [f"No step takes the {listed(unread)} that the run was given."] if unread else []


def _tells_of(cause: Cause, repair: Repair) -> bool:
    if repair.kind == "give":
        return repair.of in cause.get("needs", ())
    if repair.kind == "retest":
        return cause.get("condition") == repair.of
    if repair.claim:
        return (cause["step"], cause.get("condition")) == (repair.of, repair.claim.name)
    return cause["step"] == repair.of and not ("needs" in cause or "condition" in cause)
