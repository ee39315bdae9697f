"""Does the jobs that keepers give out."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from typing import Any, NamedTuple

from pydantic_core import to_json

from goalward._declarations.codec import BadValue
from goalward._declarations.handovers import current_action
from goalward._engine.remote.messages import Order, Progress, Report
from goalward._engine.remote.mirror import Mirror
from goalward._engine.remote.replica import Replica
from goalward._engine.remote.signatures import digest_of, signatures_of
from goalward._execution.jobs import cancelled_from_outside, do_job
from goalward._execution.scope import Scope
from goalward._kernel.attempts import PLANNER

_SECONDS_TO_UNWIND = 5


class Terms(NamedTuple):
    """How a worker does its jobs. `limit` is the size of the engine's largest event."""

    limit: int
    takes_on: Callable[[], bool]
    on_rest: Callable[[bool], None]


async def work(mirror: Mirror, order: Order, attempt: int, terms: Terms) -> bytes | None:
    """The message that ends a job, unless it was cut off or is a step, which sends its own.

    A step's job goes on with what its run calls for next, leg by leg, which spares the engine
    from handing out a decision and a step each time.
    """
    number = order["job"]
    if not await mirror.is_of(order["born"]):
        return None
    if "announce" in order:
        first, last = order["announce"]
        mirror.tree.host.announce(mirror.journal.events[first:last], mirror.earlier)
        done = Progress(job=number, attempt=attempt, sent=0, records=[], after=last, report={})
        return to_json(done)
    if attempt > 1:  # It first shuts out the earlier attempt, which may yet be running.
        await mirror.report(Progress(job=number, attempt=attempt, sent=0, records=[], after=0))
    leg = -1
    while (status := mirror.jobs.get(number)) and status.attempt == attempt and status.leg > leg:
        leg, replica = status.leg, Replica(mirror, number, terms.limit, terms.on_rest)
        try:
            report = await _report(Scope(replica, order["run"], status.scope), replica, mirror)
        finally:
            replica.close()
        if report is None:
            break
        if order["scope"] == PLANNER:
            return to_json({**replica.progress([]), "report": report})
        # Each step is to have all its attempts, so only a first one takes on more.
        report["takes_on"] = attempt == 1 and terms.takes_on()
        await mirror.report({**replica.progress([]), "report": report})
    return None


async def _report(scope: Scope, replica: Replica, mirror: Mirror) -> Report | None:
    """How one leg ends, unless it has been cut off."""
    replica.scope = scope
    context = Context() if replica.agents.context is None else replica.agents.context.copy()
    context.run(current_action.set, None)
    task = asyncio.create_task(do_job(scope), context=context)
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
    await replica.flushed()
    report: Report | None
    if replica.outcome.done():
        report = replica.outcome.result()
    elif task.cancelled():  # It is the user's code that failed, so another worker won't help.
        report = {"lost": cancelled_from_outside(scope)}
    else:
        report = {"event": task.result()}
    return _as_decision(report, scope, replica) if report and scope.id == PLANNER else report


def _as_decision(report: Report, scope: Scope, replica: Replica) -> Report:
    report |= {"turn": scope.turn, "listens": bool(replica.host.listeners)}
    if digest_of(signatures := signatures_of(scope.agent.setup)) != replica.status.digest:
        report["charter"] = signatures
        # A replay must know the worker's roles, and the caller's don't count.
        event = report.get("event")
        if event and (event[0] == "decided" or event[0] == "planner_failed"):
            event[1]["worker_models"] = replica.host.models.roles
    try:
        replica.admit(report, "The planner's decision, with the agent's signatures,")
    except BadValue as error:
        return {"lost": str(error)}
    return report
