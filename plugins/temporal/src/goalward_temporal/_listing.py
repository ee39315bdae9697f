"""Finds runs by their workflows' search attributes."""

import re
from contextlib import suppress

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from goalward import GoalwardError, Status
from goalward.engines import Selection, Summary
from goalward_temporal._contract import AGENT, CALLER, STATUS, TREE, UPDATED

# Other text is never put in a query, but is matched here.
_PLAIN = re.compile(r"[A-Za-z0-9_.:/-]*")


async def list_runs(client: Client, queue: str, wanted: Selection) -> list[Summary]:
    """The latest of the open workflows and of the closed, as the server lists them apart."""
    tests = [f"WorkflowType = '{TREE}'", f"TaskQueue = '{queue}'", f"{STATUS.name} IS NOT NULL"]
    tests.append(f"WorkflowId STARTS_WITH '{queue}/{_plain_start(wanted.prefix)}'")
    if wanted.status:
        tests.append(f"{STATUS.name} = '{wanted.status.value}'")
    if wanted.agent and _PLAIN.fullmatch(wanted.agent):
        tests.append(f"{AGENT.name} = '{wanted.agent}'")
    if wanted.caller_key and _PLAIN.fullmatch(wanted.caller_key):
        tests.append(f"({CALLER.name} = '{wanted.caller_key}' OR {CALLER.name} IS NULL)")
    end = None if wanted.limit is None else wanted.offset + wanted.limit
    found: dict[str, Summary] = {}
    for state in ("Running", "Completed"):
        query, count = " AND ".join([*tests, f"ExecutionStatus = '{state}'"]), 0
        async for listed in client.list_workflows(query, page_size=min(end or 1000, 1000)):
            own = listed.typed_search_attributes
            id = listed.id.removeprefix(f"{queue}/")
            run = Summary(id, own[AGENT], Status(own[STATUS]), own[UPDATED])
            if wanted.admits(run := run._replace(caller_key=own.get(CALLER) or "")):
                found[id], count = run, count + 1
            if end is not None and count >= end:
                break
    return sorted(found.values(), key=lambda run: run.updated_at, reverse=True)[wanted.offset : end]


async def executions_of(client: Client, id: str) -> list[str]:
    """The run ids of a workflow, which has one more each time that it continues as new."""
    query = f"WorkflowType = '{TREE}' AND WorkflowId "
    query += f"= '{id}'" if _PLAIN.fullmatch(id) else f"STARTS_WITH '{_plain_start(id)}'"
    listed = [each.run_id async for each in client.list_workflows(query) if each.id == id]
    return list(dict.fromkeys([(await client.get_workflow_handle(id).describe()).run_id, *listed]))


async def add_search_attributes(client: Client) -> None:
    """Without them, a workflow's tasks would fail for ever."""
    kinds = {
        AGENT.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
        STATUS.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
        CALLER.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
        UPDATED.name: IndexedValueType.INDEXED_VALUE_TYPE_DATETIME,
    }
    for name in list(kinds):
        with suppress(RPCError):
            await client.count_workflows(f"{name} IS NOT NULL")
            del kinds[name]
    if not kinds:
        return
    request = AddSearchAttributesRequest(search_attributes=kinds, namespace=client.namespace)
    try:
        await client.operator_service.add_search_attributes(request, retry=True)
    except RPCError as error:
        if error.status != RPCStatusCode.ALREADY_EXISTS:
            raise GoalwardError(
                f"The namespace {client.namespace} lacks Goalward's search attributes, and they "
                f"can't be added from here: {error.message}. Add {AGENT.name}, {STATUS.name} and "
                f"{CALLER.name} of type Keyword, and {UPDATED.name} of type Datetime."
            ) from None


def _plain_start(text: str) -> str:
    return found[0] if (found := _PLAIN.match(text)) else ""
