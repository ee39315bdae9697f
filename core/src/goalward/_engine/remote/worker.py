"""Does the jobs that keepers give out."""

import asyncio
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from goalward._declarations.codec import BadValue
from goalward._engine.local.tasks import work_within
from goalward._engine.remote.interface import Refused
from goalward._engine.remote.messages import Order, Progress, Report
from goalward._engine.remote.mirror import Mirror
from goalward._engine.remote.replica import Replica
from goalward._engine.remote.signatures import charter_of, digest_of
from goalward._execution.host import Host
from goalward._execution.observers import EventsView
from goalward._execution.scope import Scope
from goalward._kernel.state import PLANNER

_SECONDS_TO_UNWIND = 5


async def do_job(
    host: Host, mirror: Mirror, order: Order, attempt: int, limit: int
) -> bytes | None:
    """The message that ends a job, unless it was cut off or is a step, which sends its own."""
    if not await mirror.is_of(order["born"]):
        return None
    if "announce" in order:
        return await _announce(host, mirror, order, attempt)
    replica = Replica(host, mirror, order, attempt, limit)
    try:
        await replica.open(is_step=order["scope"] != PLANNER)
        if replica.outcome.done():
            replica.outcome.result()  # It raises if the engine did.
            return None
        scope = Scope(replica, order["run"], order["scope"])
        replica.scope = scope
        report = await _see_through(scope, replica, mirror)
        await replica.flushed()
        if replica.outcome.done():
            report = replica.outcome.result()
        if report is None:
            return None
        if scope.id == PLANNER:
            return to_json(replica.last_word(_as_decision(report, scope, order)))
        # The reply then saves this worker a request, if it is the one to ask the planner next.
        with suppress(Refused):
            await mirror.send(replica.last_word(report))
        return None
    finally:
        replica.close()


def read_order(order: bytes) -> Order:
    """What a job is."""
    parsed: Order = from_json(order)
    return parsed


async def _see_through(scope: Scope, replica: Replica, mirror: Mirror) -> Report | None:
    context = Context() if replica.cast.context is None else replica.cast.context.copy()
    scope.task = task = asyncio.create_task(_work(scope), context=context)
    try:
        ends: list[asyncio.Future[Any]] = [task, replica.outcome]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        # So that the action can tell from `ctx.cancelled` why it is cut off.
        with suppress(Exception):
            await asyncio.wait_for(mirror.refresh(), 1)
        raise
    finally:
        scope.is_live = False
        if task.cancel():
            await asyncio.wait([task], timeout=_SECONDS_TO_UNWIND)
    if replica.outcome.done():
        return None
    return _cancelled_from_outside(scope) if task.cancelled() else task.result()


def _cancelled_from_outside(scope: Scope) -> Report:
    """It is the user's code that failed, so another worker would only repeat its effects."""
    error = {"message": f"The task of {scope.id} was cancelled from outside."}
    if scope.id == PLANNER:
        return {"event": ("planner_failed", {"error": error})}
    step = scope.run.attempts[scope.id].step
    data = {"step": step, "attempt": scope.id, "status": "failed", "error": error}
    return {"event": ("step_failed", data)}


async def _work(scope: Scope) -> Report:
    ledger = scope.ledger
    event = await work_within(partial(ledger.host.restored, EventsView(ledger.events)), scope)
    if event is None:
        return {}
    return {"event": event, "turn": scope.run.turn}


def _as_decision(report: Report, scope: Scope, order: Order) -> Report:
    report = Report(turn=scope.run.turn, listens=bool(scope.ledger.host.listeners)) | report
    if digest_of(charter := charter_of(scope.agent.setup)) != order["charter"]:
        report["charter"] = charter
        # A replay must know the worker's roles, and the caller's don't count.
        if "event" in report:
            kind, data = report["event"]
            report["event"] = kind, data | {"worker_models": scope.ledger.host.models.roles}
    try:
        scope.ledger.admit(report, "The planner's decision, with the agent's signatures,")
    except BadValue as error:
        failure = {"error": {"message": str(error)}}
        return {"event": ("planner_failed", failure), "turn": report["turn"]}
    return report


async def _announce(host: Host, mirror: Mirror, order: Order, attempt: int) -> bytes:
    first, last = order["announce"]
    if len(mirror.events) < last:
        await mirror.refresh()
    for event in mirror.events[first:last]:
        mirror.earlier.limit = event.seq - 1
        host.announce(event, mirror.earlier)
    done = Progress(job=order["job"], attempt=attempt, sent=0, records=[], after=last, report={})
    return to_json(done)
