"""Applies events to the view of a tree of runs. A new kind of event gets a case in `_apply`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import Decided, Error, RunStarted
from goalward._journal.view.boards import Boards
from goalward._journal.view.parts import (
    PLANNER,
    UNFINISHED,
    CallView,
    DecisionView,
    Part,
    RunView,
    StepView,
    TryView,
)
from goalward._journal.wording import news_in

_BUDGET = "budget"
_OUTLAST_A_RETRY = ("child", "question", "timer", "signal")


class TreeView:
    """What a run and its descendants have done, as far as the events that it has been given tell.

    `clock` counts seconds of work: it stands still while the tree is stopped or has no process.
    """

    root: RunView
    last: Event

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.runs: dict[str, RunView] = {}
        self.questions: dict[str, CallView] = {}
        self.changed: list[Part] = []
        self.clock = 0.0
        self.budget: dict[str, Any] | None = None
        self.models: list[str] = []
        self._boards = Boards()
        for event in events:
            self.add(event)

    def add(self, event: Event) -> RunView | StepView:
        """Take in the next event, and give the run or step that it is about.

        Afterwards `changed` has the parts that it made or changed, a new one after its parent.
        """
        if self.runs and self.root.status == "RUNNING" and not self._may_follow_a_crash(event):
            self.clock += max(0.0, (event.at - self.last.at).total_seconds())
        self.last, self.changed = event, []
        owner = self._owner()
        run, step = (owner, None) if isinstance(owner, RunView) else (owner.parent, owner)
        # A finished child's steps are undone, and a signal is kept, without its running again.
        if event.kind != "signal_received" and not (step and step.undoes):
            self._set_going(run)
        if step:
            self._take_up(step)
        if event.kind != "text_streamed":  # Its call has the text.
            owner.events.append(event)
        self.changed += self._boards.add(event, run, step)
        self._apply(run, step or run.planning)
        if news := news_in(event):
            if event.kind != "condition_evaluated":  # Verdicts follow from the news before them.
                run._news.clear()
            run._news.append(news)
        self.changed = list(dict.fromkeys(self.changed))
        return owner

    def _apply(self, run: RunView, step: StepView) -> None:
        match payload_of(self.last):
            case "run_started", _:
                self._ask_planner(run)
            case "run_resumed", resumed:
                run.since, self.budget = self.last.at, resumed["budget"] or self.budget
                self.models = resumed.get("models", self.models)
                if run.parent and (run._call is None or run._call.ended is not None):
                    self._await_child(run.parent, run)
                self._wake(run)
            case "run_stopped", stop:
                self._set_status(run, stop["status"])
                run.stop = stop
                if run.is_over and not run.planning.is_over:
                    self._end(run.planning, "CANCELLED")
            case "decided", decided:
                self._end(step, "COMPLETED")
                self._keep_decision(run, decided)
            case "planner_failed", fault:
                self._end(step, "FAILED", fault["error"])
            case "step_started", start:
                step.inputs, step.since, step._started = (
                    start["inputs"],
                    self.last.at,
                    self.last.seq,
                )
            case "step_dropped", _:
                self._ask_planner(run)
            case "step_retried", retry:
                self._end_try(step, "FAILED", retry["error"])
                self._begin_try(step)
            case "step_finished", done:
                self._end(step, "RETURNED_NONE" if done.get("empty") else "COMPLETED")
                run._returned[step.name] += 1
                self._ask_planner(run)
            case "step_failed", failed:
                self._end(step, failed["status"].upper(), failed["error"])
                if failed["status"] != "cancelled":  # The planner may have asked for that itself.
                    self._ask_planner(run)
                elif run.planning.is_over:
                    run.planning.since = self.last.at
            case "suspended", wait if wait["refusal"] and step is not run.planning:
                self._call(step, "budget", "OVER_BUDGET", _BUDGET)
            case "text_streamed", piece:
                call = self._call(step, "model", "RUNNING", piece["call"])
                if piece.get("restart"):
                    call.pieces = []
                call.pieces.append(piece["text"])
            case "model_called", reply:
                status = "FAILED" if "error" in reply else "COMPLETED"
                call = self._call(step, "model", status, reply["call"])
                call.event, call.began = self.last, self._ago(step, reply["seconds"])
            case "tool_called", used:
                call = self._call(step, "tool", "FAILED" if "error" in used else "COMPLETED")
                if began := used.get("began"):  # The oldest journals lack it.
                    took = self.last.at - datetime.fromisoformat(began)
                    call.began = self._ago(step, took.total_seconds())
            case "once_called", _:
                self._call(step, "once", "COMPLETED")
            case "progress", _:
                self._call(step, "progress", "COMPLETED")
            case "question_asked", asked:
                id = asked["question"]
                self.questions[id] = self._call(step, "question", "WAITING", id)
            case "question_answered", answer:
                call = self._call(step, "question", "COMPLETED", answer["question"])
                call.answer = answer
            case "wait_started", timed:
                kind, id = "signal" if "signal" in timed else "timer", timed["wait"]
                self.questions[id] = self._call(step, kind, "WAITING", id)
            case "deadline_passed", passed:
                call = self.questions[passed["wait"]]
                self._set_call(call, "COMPLETED" if call.kind == "timer" else "EXPIRED")
            case "signal_delivered", delivered:
                self._set_call(self.questions[delivered["wait"]], "COMPLETED")
            case "undo_finished", undone:
                self._end(step, "COMPLETED")
                run.steps[undone["attempt"]].is_undone = True
                self.changed.append(run.steps[undone["attempt"]])
            case "undo_failed", undo:
                self._end(step, "FAILED", undo["error"])

    def _may_follow_a_crash(self, event: Event) -> bool:
        """A takeover does. A cancellation doesn't say, so only time up to the last event counts."""
        return event.run_id == self.root.id and event.kind in ("run_resumed", "cancel_requested")

    def _owner(self) -> RunView | StepView:
        run_id = self.last.run_id
        match payload_of(self.last):
            case "run_started", started:
                return self._start_run(started)
            case "decided" | "planner_failed", _:
                scope = PLANNER
            case "step_started", start:
                run, id = self.runs[run_id], start["attempt"]
                return run.steps.setdefault(id, StepView(run, id, start["step"], self.last.at))
            case "question_answered", answer:
                return self.questions[answer["question"]].parent.parent
            case "deadline_passed" | "signal_delivered", ended:
                return self.questions[ended["wait"]].parent.parent
            case "undo_started", undo:
                run, id, name = self.runs[run_id], undo["scope"], f"undo {undo['step']}"
                made = StepView(run, id, name, self.last.at, undoes=run.steps[undo["attempt"]])
                return run.steps.setdefault(id, made)
            case _, {"scope": str(scope)} | {"attempt": str(scope)}:
                pass
            case _:
                return self.runs[run_id]
        return self.runs[run_id].planning if scope == PLANNER else self.runs[run_id].steps[scope]

    def _start_run(self, data: RunStarted) -> RunView:
        event, caller = self.last, data.get("parent")
        step = self.runs[caller["run"]].steps[caller["scope"]] if caller and self.runs else None
        run = RunView(step, event.run_id, data["agent"], data["planner"], data["goals"], event.at)
        self.runs[run.id] = run
        self.changed.append(run)
        if step:
            step.children.append(run)
            step.items = caller.get("items", 0) if caller else 0
            self._await_child(step, run)
        else:
            self.root, self.budget, self.models = run, data.get("budget"), data.get("models", [])
        return run

    def _await_child(self, step: StepView, child: RunView) -> None:
        self._take_up(step)
        child._call = self._call(step, "child", "RUNNING", child.id)

    def _set_status(self, run: RunView, status: str) -> None:
        run.status, run.stop = status, None
        self.changed.append(run)
        if run._call and run._call.ended is None:
            self._set_call(run._call, status)

    def _set_going(self, run: RunView | None) -> None:
        """Any event of a run shows that it is running, as are those that wait for it."""
        while run and run.status != "RUNNING":
            self._set_status(run, "RUNNING")
            run = run.parent.parent if run.parent else None

    def _wake(self, run: RunView) -> None:
        """A resume reaches every descendant that is not over, and lifts the budget's refusals."""
        self._set_going(run)
        for step in run._under_way.values():
            self._take_up(step)
            for call in [call for call in step._open.values() if call.kind == "child"]:
                self._wake(self.runs[call.key])

    def _ask_planner(self, run: RunView) -> None:
        """No event starts a decision, so it is timed from the first that calls for one."""
        if run.planning.is_over:
            run.planning.since = self.last.at
            self._begin_try(run.planning)

    def _keep_decision(self, run: RunView, data: Decided) -> None:
        gives_up = data["decision"] == "give_up"
        if not ("plan" in data or gives_up or (data.get("steps") and not data.get("as_planned"))):
            return
        # A planner that has given up says so again as each step that is still running ends.
        last = run.decisions[-1].event if run.decisions else None
        if gives_up and last and last.data == data and last.at >= run.since:
            return
        plan, expected = data.get("plan", {}).get("actions", []), run._plan_without(run._returned)
        made = DecisionView(run, self.last, self.clock, plan, list(expected), ", ".join(run._news))
        run.decisions.append(made)
        run._returned.clear()
        run._news.clear()
        self.changed.append(made)

    def _take_up(self, step: StepView) -> None:
        """Any event of a step shows that it has a try under way, and that the budget allows it."""
        if step.is_over:
            # It began unannounced: no earlier than its last end, or than the resume of its run.
            step.since = max(step.since, step.parent.since, *(e.at for e in step.events[-1:]))
            self._begin_try(step)
        if refusal := step._open.get(_BUDGET):
            self._set_call(refusal, "COMPLETED")

    def _begin_try(self, step: StepView) -> None:
        step.tries.append(TryView(step, self.clock))
        if step is not step.parent.planning:
            step.parent._under_way[step.id] = step
        self.changed += step, step.tries[-1]

    def _end_try(self, step: StepView, status: str, error: Error | None) -> None:
        last = step.tries[-1]
        last.ended, last.status, last.error, last.ending = self.clock, status, error, self.last
        self.changed += step, last
        for call in [c for c in step._open.values() if c.kind not in _OUTLAST_A_RETRY]:
            self._set_call(call, "CANCELLED")

    def _end(self, step: StepView, status: str, error: Error | None = None) -> None:
        self._end_try(step, status, error)
        for call in list(step._open.values()):
            self._set_call(call, "CANCELLED")
        step.parent._under_way.pop(step.id, None)

    def _call(self, step: StepView, kind: str, status: str, key: str = "") -> CallView:
        """Give a status to the step's unfinished call with this key, or else to a new call."""
        if key not in step._open:
            step._open[key] = CallView(step.tries[-1], kind, key, self.last, self.clock, status="")
            step.tries[-1].calls.append(step._open[key])
        self._set_call(call := step._open[key], status)
        return call

    def _set_call(self, call: CallView, status: str) -> None:
        step = call.parent.parent
        if call.kind != "model":  # A reply streams on while its step waits.
            step._statuses[call.status] -= 1
            step._statuses[status] += 1
        call.status = status
        if status not in UNFINISHED:
            call.ended = self.clock
            del step._open[call.key]
        self.changed += step, call

    def _ago(self, step: StepView, seconds: float) -> float:
        """An earlier reading of the clock, within the step's try. Processes' clocks may differ."""
        return max(step.tries[-1].began, self.clock - max(0.0, seconds))
