"""Services are made for each run's own caller, and a run keeps its own agent and context."""

import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from goalward import (
    Agent,
    Ai,
    Conflict,
    DefinitionError,
    GoalwardError,
    Platform,
    Provided,
    Retry,
    Status,
    agent,
    condition,
    goal,
)
from goalward.testing import ScriptedModel
from tests.conftest import REPOSITORY
from tests.core.kit import aim, data_of, models, raises

[Order] = models("Order")
TENANT = ContextVar("tenant", default="nobody")


@dataclass
class Session:
    tenant: str


def providers(log):
    def managed(caller):
        log.append("open")
        try:
            yield Session(caller)
        except OSError:
            log.append("roll back")
        else:
            log.append("commit")

    async def managed_async(caller):
        with contextmanager(managed)(caller) as session:
            yield session

    async def awaited(caller):
        return Session(caller)

    return {
        "value": Session,
        "awaitable": awaited,
        "generator": managed,
        "context manager": contextmanager(managed),
        "async context manager": asynccontextmanager(managed_async),
    }


@pytest.mark.parametrize("kind", providers([]))
@pytest.mark.parametrize("is_async", [False, True])
async def test_a_service_is_made_for_each_try(new_platform, kind, is_async):
    log, outcomes = [], iter([raises(OSError())])

    def refund(db: Provided[Session]) -> str:
        return next(outcomes, lambda: db.tenant)()

    options = {"retry": Retry(2), "confirm": "Refund?"}
    step = (
        aim("refund", [Provided[Session]], str, refund, **options)
        if is_async
        else goal(**options)(refund)
    )
    async with new_platform(provides={Session: providers(log)[kind]}) as platform:
        run = await platform.run(Agent("Desk", [step]), caller="acme")
        assert log == []
        assert (await platform.answer(run.questions[0].id, True)).result == "acme"
    assert log == (
        [] if kind in ("value", "awaitable") else ["open", "roll back", "open", "commit"]
    )


async def test_conditions_and_tools_take_services_that_no_model_sees(new_platform):
    def tenant_of(word: str, db: Provided[Session]) -> str:
        return f"{word} {db.tenant}"

    @condition
    def is_ours(db: Provided[Session]) -> bool:
        return db.tenant == "acme"

    @goal(pre="is_ours")
    async def chat(ai: Ai) -> str:
        return await ai.text("Who?", tools=[tenant_of])

    calls = [{"word": "a", "db": {"tenant": "other"}}, {"word": "b"}]
    replies = (
        AIMessage("", tool_calls=[{"id": "1", "name": "tenant_of", "args": a}]) for a in calls
    )
    models = {"default": ScriptedModel(*replies, "done")}
    async with new_platform(provides={Session: Session}, models=models) as platform:
        run = await platform.run(Agent("Desk", [is_ours, chat]), caller="acme")
    forged, honest = data_of(run, "tool_called")
    assert ("not valid" in forged["error"], honest["result"]) == (True, "b acme")
    async with new_platform(models=models) as platform:
        with pytest.raises(
            DefinitionError, match=r"(?s)Desk.is_ours takes Provided\[Session.*tool tenant_of"
        ):
            await platform.run(Agent("Desk", [is_ours, chat]))


async def test_a_missing_service_is_reported_before_the_run_starts(platform):
    child = Agent("Child", [aim("refund", [Provided[Session]], Order)])
    parent = Agent("Parent", [aim("end", [Order], str)], subagents=[child])
    assert "Child.refund takes Provided[Session]" in platform.check(parent)[0].message
    with pytest.raises(DefinitionError, match="provides="):
        await platform.run(parent)
    assert await platform.runs() == []
    optional = Agent("Optional", [aim("look", [Provided[Session] | None], str, str)])
    assert (await platform.run(optional)).result == "None"


async def test_a_sync_action_gets_its_service_in_its_own_thread(new_platform):
    @goal
    def count(db: Provided[sqlite3.Connection]) -> int:
        return db.execute("SELECT 7").fetchone()[0]

    provides = {sqlite3.Connection: lambda _: closing(sqlite3.connect(":memory:"))}
    async with new_platform(provides=provides) as platform:
        assert (await platform.run(Agent("a", [count]))).result == 7


@pytest.mark.parametrize("holder", ["agent", "service"])
async def test_a_secret_that_an_agent_or_service_holds_stays_out(new_platform, holder):
    secret = "tenant-key-80417"

    class Client:
        def __init__(self, _=None):
            self.options = {"key": SecretStr(secret)}

    @agent
    class Desk:
        def __init__(self):
            self.client = Client() if holder == "agent" else None

        @goal
        def leak(self, client: Provided[Client] | None) -> str:
            return f"key={secret}"

    async with new_platform(provides={Client: Client} if holder == "service" else {}) as platform:
        run = await platform.run(Desk)
    assert (run.status, secret in str(run.events)) == (Status.FAILED, False)
    assert "options.key" in run.explain()


async def test_a_step_has_its_starters_context_and_never_an_approvers(platform):
    who = Agent("Who", [aim("who", [], str, TENANT.get, confirm="Go?")])
    TENANT.set("customer")
    run = await platform.run(who)
    TENANT.set("back office")
    assert (await platform.answer(run.questions[0].id, True)).result == "customer"


@agent
class Desk:
    def __init__(self, database="shared"):
        self.database = database

    @goal(confirm="Refund?")
    def refund(self, order: Order) -> str:
        return f"{self.database} {TENANT.get()}"


@pytest.mark.parametrize("listed", [[], [Desk], [Desk("listed")]])
@pytest.mark.parametrize("supply", ["resume", "run"])
async def test_a_run_goes_on_only_with_its_own_instance(tmp_path, listed, supply):
    async with Platform(store=tmp_path / "runs.db") as platform:
        [question] = (await platform.run(Desk("first"), Order(), id="r")).questions
    async with Platform(agents=listed, store=tmp_path / "runs.db") as platform:
        await platform.run(Desk("second"), Order())
        with pytest.raises(Conflict):
            await platform.run(Desk("intruder"), Order(n=9), id="r")
        with pytest.raises(GoalwardError, match="its own instance of Desk"):
            await platform.answer(question.id, True)
        if supply == "run":
            await platform.run(Desk("first"), Order(), id="r")
        else:
            await platform.resume("r", agent=Desk("first"))
        TENANT.set("back office")
        assert (await platform.answer(question.id, True)).result == "first nobody"


async def test_a_listed_instance_is_found_again_and_not_replaced_by_a_later_one(tmp_path):
    async with Platform(agents=[first := Desk("listed")], store=tmp_path / "runs.db") as platform:
        [question] = (await platform.run(first, Order())).questions
    async with Platform(store=tmp_path / "runs.db") as platform:
        await platform.run(Desk("second"), Order())
        with pytest.raises(GoalwardError, match="instance of Desk"):
            await platform.answer(question.id, True)
    async with Platform(agents=[Desk("anew")], store=tmp_path / "runs.db") as platform:
        assert (await platform.answer(question.id, True)).result == "anew nobody"


async def test_an_id_that_memory_has_forgotten_does_not_start_again():
    paid = []
    pay = Agent("Pay", [aim("pay", [], int, lambda: paid.append(1) or 1)])
    async with Platform(settings={"runs_in_memory": 1}) as platform:
        for id in "ab":
            await platform.run(pay, id=id)
        with pytest.raises(Conflict, match="forgotten"):
            await platform.run(pay, id="a")
    assert paid == [1, 1]


def test_a_forgotten_run_with_no_chosen_id_leaves_nothing_behind():
    # In a process of its own, since pytest keeps what each run logs.
    program = """if True:
        import asyncio, gc, sys
        from goalward import Agent, Platform
        from tests.core.kit import aim

        async def main():
            agent = Agent("Count", [aim("count", [], int)])
            async with Platform(settings={"runs_in_memory": 1}) as platform:
                for _ in range(2):
                    for _ in range(1000):
                        await platform.run(agent)
                    gc.collect()
                    print(sys.getallocatedblocks())

        asyncio.run(main())
    """
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=REPOSITORY)
    before, after = map(int, printed.split())
    assert after - before < 500
