"""The retail benchmark's customer, on tasks for the example's own shop."""

import json

from tests.benchmarks import retail
from tests.conftest import REPOSITORY

ADDRESS = {"address1": "1 Elm Road", "address2": "", "city": "Oslo", "state": "V", "country": "NO"}


def request(kind, accepted, order_id, method=None, old=None, new=None, **more):
    named = {"payment_method_id": method, "item_ids": old, "new_item_ids": new}
    arguments = {
        "order_id": order_id,
        **{name: part for name, part in named.items() if part},
        **more,
    }
    return {"kind": kind, "arguments": arguments, "accepted": accepted}


TASKS = [
    (
        {"#W12": "pending (item modified)", "#W13": "cancelled"},
        request("modify_pending_order_items", False, "#W13", "gift_1", ["L1"], ["L2"]),
        request("cancel_pending_order", True, "#W13", reason="no longer needed"),
        request("modify_pending_order_payment", True, "#W12", "gift_1"),
        request("modify_pending_order_items", True, "#W12", "gift_1", ["K1"], ["K2"]),
    ),
    (
        {"#W14": "return requested"},
        request("modify_user_address", True, None, zip="0150", **ADDRESS),
        request("exchange_delivered_order_items", False, "#W14", "card_1", ["K1"], ["K3"]),
        request("return_delivered_order_items", True, "#W14", "gift_1", ["K1"]),
    ),
    ({}, request("cancel_pending_order", True, "#W21", reason="no longer needed")),
]


def test_it_counts_the_tasks_that_end_as_recorded(tmp_path, capsys):
    data = json.loads((REPOSITORY / "examples/data/shop.json").read_text("utf-8"))
    tasks = [{"user_id": "ada", "statuses_after": s, "requests": r} for s, *r in TASKS]
    (tmp_path / "tasks.json").write_text(json.dumps(data | {"tasks": tasks}))

    assert retail.report(tmp_path / "tasks.json") == 1
    failure, score = capsys.readouterr().out.splitlines()
    assert failure == "Task 3: request 1 was refused."
    assert score.startswith("2 of 3 ")
