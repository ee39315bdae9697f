"""The child workflow that has a tree's actions done."""

import asyncio
from contextlib import suppress
from functools import partial

from temporalio import workflow
from temporalio.exceptions import FailureError

from goalward_temporal._activities import Lost, have_done
from goalward_temporal._contract import RUN, STEP, Assignment, Policy, Task

_FIRST_PAUSE, _LONGEST_PAUSE = 1, 600


@workflow.defn(name=RUN)
class RunWorkflow:
    """A workflow of steps. It outlives its parent's continuing as new, which so cuts none off."""

    @workflow.init
    def __init__(self, tree_id: str, policy: Policy, first: Assignment) -> None:
        self._tree = workflow.get_external_workflow_handle(tree_id)
        self._policy = policy
        self._assignments = [first]
        self._under_way: dict[int, asyncio.Task[None]] = {}
        self._watching: asyncio.Task[None] | None = None

    @workflow.run
    async def run(self, tree_id: str, policy: Policy, first: Assignment) -> None:
        """Until it has had its last assignment, and that is done."""
        is_last = False
        while not is_last or self._under_way or self._assignments:
            try:
                await workflow.wait_condition(partial(self._is_due, is_last))
            except asyncio.CancelledError:
                if workflow.cancellation_reason() is None:  # The worker is dropping it from memory.
                    raise
                if not self._watching and workflow.patched("watch-the-tree"):
                    self._watching = asyncio.create_task(self._watch_the_tree())
            assignments, self._assignments = self._assignments, []
            for assignment in assignments:
                is_last |= assignment.is_last
                for task in assignment.tasks:
                    self._under_way[task.number] = asyncio.create_task(self._do(task))
                for number in assignment.aborted:
                    if doing := self._under_way.pop(number, None):
                        doing.cancel()

    @workflow.signal
    def assign(self, assignment: Assignment) -> None:
        """Take more tasks, or give some up."""
        self._assignments.append(assignment)

    def _is_due(self, is_last: bool) -> bool:
        return bool(self._assignments) or (is_last and not self._under_way)

    async def _watch_the_tree(self) -> None:
        """A tree that ends cancels its children, but so does one that only continues as new."""
        pause = _FIRST_PAUSE
        while not workflow.info().is_continue_as_new_suggested():
            await workflow.sleep(pause)
            try:
                await self._tree.signal("lose", args=[0, ""])  # There is no job 0.
            except FailureError:
                self.assign(Assignment(aborted=list(self._under_way), is_last=True))
                return
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _do(self, task: Task) -> None:
        """The activity reports to the tree itself, which saves a turn of this workflow."""
        try:
            await have_done(STEP, task, self._policy)
        except Lost as lost:
            if task.number in self._under_way:  # Or else the tree has cut it off.
                with suppress(FailureError):  # The tree has ended.
                    await self._tree.signal("lose", args=[task.number, str(lost)])
        finally:
            self._under_way.pop(task.number, None)
