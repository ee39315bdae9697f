"""`goalward replay` and `goalward diff`."""

from tests.core.cli.command import as_json, goalward
from tests.core.cli.conftest import SHOP


def run(arguments):
    return as_json(f"run shop.py {arguments}")["id"]


def test_replay_warns_of_plain_code_and_reports_the_first_difference(site):
    id = run("tea")
    same = goalward(f"replay {id[:6]} --target shop.py")
    assert (same.exit_code, same.stdout) == (0, "No difference.\n")
    assert "Plain code in actions does run" in same.stderr
    site.write("new_shop.py", SHOP.replace("count: int = 1", "count: int = 2"))
    site.write("run.jsonl", goalward(f"export {id}").stdout)
    changed = goalward("replay run.jsonl --target new_shop.py")
    assert (changed.exit_code, changed.stdout.splitlines()[1]) == (
        1,
        "Shop > read: Order.count: 1 → 2",
    )
    assert "--target" in goalward(f"replay {id}").stderr


def test_diff_compares_plans_and_values():
    tea, again, fault = run("tea"), run("tea"), run("fault")
    assert goalward(f"diff {tea} {again}").exit_code == 0
    assert as_json(f"diff {tea} {fault}")["differences"] == [
        'Shop: input UserInput.content: "tea" → "fault"',
        "Shop: plan 2: [none] → [label (cost 5)]",
        'Shop > read: Order.item: "tea" → "fault"',
        "Shop > bill: Bill(text='1 tea') → failed: KeyError: 'no price' (shop.py:23)",
        "Shop > label: not run → 'fault'",
    ]


def test_an_export_is_ascii_and_so_replays_after_any_redirection(site):
    exported = goalward(f"export {run('thé')}").stdout
    assert exported.isascii()
    site.write("run.jsonl", exported)
    assert goalward("replay run.jsonl --target shop.py").stdout == "No difference.\n"
