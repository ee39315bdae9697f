"""Holds each event of a replay against the recording."""

from collections import defaultdict

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event
from goalward._journal.wording import narrate
from goalward._kernel.state import TreeState
from goalward._platform.replay.contrasts import (
    contrast,
    contrast_endings,
    contrast_records,
    outcome,
    title,
)
from goalward._platform.replay.recording import Recording

_UNFINISHED = (Status.RUNNING, Status.CANCELLED, Status.OVER_BUDGET)


class Differs(GoalwardError):
    """The replay has left the recording. The message says where, from recorded to now."""


class RecordingEnds(Exception):
    """The replay has come as far as a run that was cut short."""


class Auditor:
    """`twins` has the recorded run for each run of the replay."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.twins = {recording.tree.root: recording.tree.root}
        self._unmatched = {key: ends[-1] for key, ends in recording.endings.items() if ends}
        self._not_undone = {key: ends[0] for key, ends in recording.undos.items() if ends}
        self._checked = 0
        # The recorded children that have no twin yet, by their parent's attempt and call.
        self._children: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self._inputs = {e.run_id: e.data["inputs"] for e in recording.events if "agent" in e.data}
        for run in recording.tree.runs.values():
            if parent := run.parent:
                self._children[parent["run"], parent["scope"]][parent["call"]] = run.id

    def catch_up(self, events: list[Event]) -> None:
        """Raise at the first of the new events that the recording doesn't have."""
        for event in events[self._checked :]:
            self._checked += 1
            if event.kind == "run_started" and "parent" in event.data:
                self._pair_child(event)
            elif event.kind == "step_started":
                self._check_start(event)
            elif event.kind in ("step_finished", "step_failed"):
                self._check_ending(event)
            elif event.kind == "question_asked":
                self._check_question(event)
            elif event.kind == "wait_started":
                self._check_wait(event)
            elif event.kind == "undo_started":
                self._check_undo(event)

    def skip_children(self, run_id: str, attempt: str) -> None:
        """Expect nothing of the subagents of an attempt that is not run."""
        tree = self.recording.tree
        children = (tree.runs[id] for id in self._children[run_id, attempt].values())
        skipped = {run.id for child in children for run in tree.subtree(child)}
        self._unmatched = {
            key: end for key, end in self._unmatched.items() if key[0] not in skipped
        }
        self._not_undone = {k: end for k, end in self._not_undone.items() if k[0] not in skipped}

    def conclude(self, tree: TreeState) -> None:
        """Raise if the replay has stopped short of the recording, or in another status."""
        was, now = self.recording.root.status, tree.top
        why = now.stop.get("explanation", "") if now.stop else ""
        for (_, attempt), end in self._unmatched.items():
            raise Differs(f"{title(end.path, attempt)}: {outcome(end)} → not run\n{why}".strip())
        asked = self.recording.root.open_questions.values()
        is_in_doubt = any(question.data["kind"] == "doubt" for question in asked)
        for end in self._not_undone.values() if was not in _UNFINISHED else ():
            raise Differs(f"{title(end.path, end.data['attempt'])}: undone → not undone")
        if was is not now.status and was not in _UNFINISHED and not is_in_doubt:
            raise Differs(f"{now.path[0]}: {was} → {now.status}\n{why}".strip())

    def _pair_child(self, event: Event) -> None:
        parent, recording = event.data["parent"], self.recording
        free = self._children[self.twins[parent["run"]], parent["scope"]]
        name = title(event.path[:-1], parent["scope"])
        if not free:
            raise self._beyond(f"{name}: no further subagent → {event.path[-1]}")
        call = parent["call"] if parent["call"] in free else next(iter(free))
        twin = recording.tree.runs[free.pop(call)]
        if twin.path != event.path:
            raise Differs(f"{name}: subagent: {twin.path[-1]} → {event.path[-1]}")
        for line in contrast_records(self._inputs[twin.id], event.data["inputs"]):
            raise Differs(f"{' > '.join(event.path)}: input {line}")
        self.twins[event.run_id] = twin.id

    def _check_start(self, event: Event) -> None:
        twin, attempt = self.twins[event.run_id], event.data["attempt"]
        if (twin, attempt) not in self.recording.endings:
            due = next((other for id, other in self._unmatched if id == twin), None)
            instead = f", where the recording has {due.removesuffix('#1')}" if due else ""
            raise self._beyond(f"{title(event.path, attempt)}: not run → started{instead}")

    def _check_ending(self, event: Event) -> None:
        key = self.twins[event.run_id], event.data["attempt"]
        endings = self.recording.endings[key]
        if endings and event.data.get("status") != "cancelled":
            # A step that failed and was resumed has several.
            *earlier, last = (contrast_endings(ending, event) for ending in endings)
            if not last:
                self._unmatched.pop(key, None)
            elif all(earlier):
                raise Differs(f"{title(event.path, key[1])}: {last[0]}")

    def _check_question(self, event: Event) -> None:
        data, name = event.data, title(event.path, event.data["scope"])
        recorded = self.recording.questions.get(
            (self.twins[event.run_id], data["scope"], data["call"])
        )
        if recorded is None:
            raise self._beyond(f'{name}: no question → "{data["message"]}"')
        for part in ("kind", "values", "message", "type"):
            for line in contrast(recorded.get(part), data.get(part), part):
                raise Differs(f"{name}: the question's {line}")

    def _check_wait(self, event: Event) -> None:
        data, name = event.data, title(event.path, event.data["scope"])
        twin = self.twins[event.run_id]
        if (recorded := self.recording.questions.get((twin, data["scope"], data["call"]))) is None:
            raise self._beyond(f"{name}: no wait → {narrate(event)}")
        for line in contrast(recorded.get("signal"), data.get("signal"), "signal"):
            raise Differs(f"{name}: the wait's {line}")

    def _check_undo(self, event: Event) -> None:
        key = self.twins[event.run_id], event.data["scope"]
        if key not in self.recording.undos:
            raise self._beyond(f"{title(event.path, event.data['attempt'])}: kept → undone")
        self._not_undone.pop(key, None)

    def _beyond(self, difference: str) -> Exception:
        was_cut_short = self.recording.root.status in _UNFINISHED
        return RecordingEnds() if was_cut_short and not self._unmatched else Differs(difference)
