"""The store's file: how it is written, which files are refused, and how it grows."""

import asyncio
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from goalward import Agent, GoalwardError, Platform, Status
from goalward._stores.sqlite import database
from tests.benchmarks.chains import chain_functions
from tests.core.kit import aim, data_of
from tests.core.store import workers
from tests.core.store.format_2 import write as banquets
from tests.core.store.refunds import RESULT, Log, answer_all, platform_for
from tests.core.store.workers import In, Out

FORMAT_1 = Path(__file__).parent / "format_1" / "runs.db"
PLAIN = Agent("plain", [aim("go", [In], Out)])


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def query(path, text):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(text).fetchone()[0]


@pytest.fixture
def old(store):
    store.parent.mkdir()
    return shutil.copyfile(FORMAT_1, store)


@pytest.fixture
def commits(monkeypatch):
    """The `synchronous` setting under which each write is made."""
    levels = []

    class Watched(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "BEGIN IMMEDIATE":
                levels.extend(super().execute("PRAGMA synchronous").fetchone())
            return super().execute(statement, *values)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **o: connect(*a, **o, factory=Watched))
    return levels


async def test_commits_are_flushed_to_a_log_and_shared_between_runs(restart, store, commits):
    async with restart() as platform:
        await asyncio.gather(*(platform.run(PLAIN, In()) for _ in range(200)))
    full = 2
    assert (query(store, "PRAGMA journal_mode"), set(commits)) == ("wal", {full})
    assert len(commits) < 200


async def test_only_the_owner_can_read_it_and_looking_creates_nothing(restart, store):
    async with restart() as platform:
        assert (await platform.runs(), store.parent.exists()) == ([], False)
        await platform.run(PLAIN, In())
        paths = [store.parent, *store.parent.rglob("*")]
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}
        assert store.with_name("runs.db-wal") in paths


def overwrite(path, at, data):
    whole = path.read_bytes()
    path.write_bytes(whole[:at] + data + whole[at + len(data) :])


SPOILS = {
    "newer": lambda path: sql(path, "PRAGMA user_version = 99"),
    "header": lambda path: overwrite(path, 0, b"\xff" * 50),
    "page": lambda path: overwrite(path, 4096 * 4, b"\xff" * 4096),
    "half": lambda path: path.write_bytes(path.read_bytes()[: 4096 * 8]),
    "end": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "text": lambda path: path.write_text("name,total\n" * 500),
    "newline": lambda path: path.write_text("\n"),
    "foreign": lambda path: path.unlink() or sql(path, "CREATE TABLE notes (text)"),
}


@pytest.mark.parametrize("spoil", SPOILS)
async def test_a_file_that_is_not_ours_to_write_is_refused_and_untouched(restart, old, spoil):
    SPOILS[spoil](old)
    before = old.read_bytes()
    cause = "format 99.*Upgrade" if spoil == "newer" else "damaged, or is not a Goalward store"
    async with restart() as platform:
        for call in (platform.runs(), platform.run(PLAIN, In()), platform.cancel("waiting")):
            with pytest.raises(GoalwardError, match=cause):
                await call
    assert old.read_bytes() == before


@pytest.mark.parametrize("harm", ["DELETE FROM events", "UPDATE events SET event = '{}'"])
async def test_a_damaged_journal_is_refused_and_the_others_are_usable(restart, old, harm, caplog):
    sql(old, f"{harm} WHERE run = 1 AND seq = 5")
    before = query(old, "SELECT * FROM events")
    async with restart() as platform:
        with pytest.raises(GoalwardError, match="damaged.*the run finished"):
            await platform.resume("finished")
        assert (await platform.get("waiting")).status is Status.WAITING
        listed = {run.id for run in await platform.summaries()}
        assert {run.id for run in await platform.runs()} == listed - {"finished"}
        assert "finished" in listed
        assert await platform.questions()
    assert query(old, "SELECT * FROM events") == before
    assert "run can't be read" in caplog.text


async def test_a_file_that_a_newer_release_migrates_is_refused_from_then_on(restart, old):
    async with restart() as platform:
        await platform.run(PLAIN, In())
        sql(old, "PRAGMA user_version = 99")
        with pytest.raises(GoalwardError, match="format 99"):
            await platform.run(PLAIN, In())


async def test_a_kill_while_the_file_is_being_made_leaves_it_usable(restart, store, tmp_path):
    store.parent.mkdir()
    with closing(sqlite3.connect(tmp_path / "new.db", isolation_level=None)) as making:
        making.executescript("PRAGMA synchronous = OFF; BEGIN; PRAGMA user_version = 0")
        shutil.copy(tmp_path / "new.db-journal", store.with_name("runs.db-journal"))
        making.execute("COMMIT")
    shutil.copy(tmp_path / "new.db", store)
    async with restart() as platform:
        assert (await platform.run(PLAIN, In())).result == Out()


@pytest.mark.parametrize(("room", "same_process"), [(0, False), (2**19, False), (2**19, True)])
async def test_a_full_disk_is_refused_and_the_run_goes_on_once_there_is_room(
    processes, restart, store, tmp_path, room, same_process
):
    log = Log(tmp_path / "log")
    filler = processes.start(workers.fill_the_disk, store, tmp_path / "log", room, same_process)
    refusal, result = filler.hear()
    assert "The disk may be full" in refusal
    assert result == (2**20 if same_process else None)
    async with restart() as platform:
        assert (await platform.run(workers.bulky(log), In(), id="r")).result == 2**20
    assert log.lines == ["first"]


async def test_every_run_in_a_store_of_format_1_can_be_finished(old, tmp_path):
    log = Log(tmp_path / "log")
    async with platform_for(old, log) as platform:
        runs = await platform.runs()
        assert {run.id: run.status for run in runs} == {
            "finished": Status.COMPLETED,
            "waiting": Status.WAITING,
            "cut-off": Status.RUNNING,
            "in-doubt": Status.RUNNING,
        }
        for run in runs:
            ended = await answer_all(platform, await platform.resume(run.id), log)
            assert (ended.result, len(data_of(ended, "model_called"))) == (RESULT, 4)
            doubts = [q for q in data_of(ended, "question_asked") if q["kind"] == "doubt"]
            assert len(doubts) == (run.id == "in-doubt")
    assert log.lines.count("step pay") == 3


async def test_every_run_in_a_store_of_format_2_can_be_finished(tmp_path):
    store = shutil.copyfile(Path(banquets.__file__).with_name("runs.db"), tmp_path / "runs.db")
    async with Platform(agents=[banquets.Banquet], store=store) as platform:
        assert [run.id for run in await platform.summaries(caller="acme")] == ["sleeping"]
        assert len(await platform.questions(approver="finance")) == 2
        for id in banquets.IDS:
            await banquets.finish(platform, id)


async def test_a_migration_is_applied_once_and_wholly_or_not_at_all(restart, old, monkeypatch):
    released, addition = database.MIGRATIONS, "ALTER TABLE runs ADD COLUMN note TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (addition, "not SQL")))
    async with restart() as platform:
        with pytest.raises(GoalwardError, match="can't be used"):
            await platform.runs()
    assert query(old, "PRAGMA user_version") == 1
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (addition,)))
    async with restart() as one, restart() as other:
        assert [len(runs) for runs in await asyncio.gather(one.runs(), other.runs())] == [4, 4]
    assert query(old, "PRAGMA user_version") == len(released) + 1
    assert query(old, "SELECT count(*) FROM runs WHERE note IS NULL") == 4


async def test_the_journal_grows_linearly_with_the_steps(restart, store):
    sizes = [0]
    for length in (20, 200):
        first, steps = chain_functions(length)
        async with restart() as platform:
            await platform.run(Agent("chain", steps), first(n=0))
        sizes.append(query(store, "SELECT sum(length(event)) FROM events") - sum(sizes))
    assert sizes[2] / 200 < 1.1 * sizes[1] / 20


def test_a_commit_is_flushed_past_the_drives_cache(tmp_path):
    with closing(database.open_database(tmp_path / "runs.db")) as connection:
        pragmas = [connection.execute(f"PRAGMA {name}") for name in ("synchronous", "fullfsync")]
        assert [pragma.fetchone() for pragma in pragmas] == [(2,), (1,)]
