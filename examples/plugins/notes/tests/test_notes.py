import sqlite3
from pathlib import Path
from typing import Any

import pytest

import goalward
from goalward import Agent, Context, UserInput, goal
from goalward.testing import check_tool_group


@goal(tool_groups=["notes"])
async def remember(text: UserInput, ctx: Context) -> list[str]:
    await ctx.tools("notes").call("save_note", title=text.content, text="remembered")
    return list(await ctx.tools("notes").call("find_notes", containing="remembered"))


DIARIST = Agent("Diarist", [remember])


@pytest.fixture(autouse=True)
def no_settings(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GOALWARD_NOTES__PATH", raising=False)


def test_it_keeps_the_tool_group_contract() -> None:
    calls = {
        "save_note": {"title": "Bees", "text": "They're 100% busy."},
        "find_notes": {"containing": "'RE 100%"},
    }

    results = check_tool_group("notes", calls, settings={"notes": {"path": "notes.db"}})

    assert results["find_notes"] == {"Bees": "They're 100% busy."}


def test_notes_outlast_a_run_and_the_connection_does_not(monkeypatch: pytest.MonkeyPatch) -> None:
    connections, connect = [], sqlite3.connect

    def watched(*arguments: Any, **options: Any) -> Any:
        connections.append(connect(*arguments, **options))
        return connections[-1]

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setenv("GOALWARD_NOTES__PATH", "notes.db")
    goalward.run(DIARIST, "first")

    assert goalward.run(DIARIST, "second").result == ["second", "first"]
    assert len(connections) == 2
    for connection in connections:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            connection.execute("SELECT 1")


def test_a_run_says_which_setting_is_missing() -> None:
    explanation = goalward.run(DIARIST, "first").explain()

    assert "path: Field required" in explanation
    assert "[notes]" in explanation


def test_a_run_says_which_file_will_not_open() -> None:
    run = goalward.run(DIARIST, "first", settings={"notes": {"path": "absent/notes.db"}})

    assert "notes.db won't open" in run.explain()
