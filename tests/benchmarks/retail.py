"""Plays retail tasks against examples/shop.py, with a scripted customer who is hard to serve.

The understanding is scripted too, so this tests the dialogue and the rules. It is no τ-bench score.

A file has `users`, `orders` and `products`, as examples/data/shop.json does, and `tasks`. A task
has a `user_id`, `statuses_after`, and `requests`, each with a `kind`, `arguments` and `accepted`.
"""

import asyncio
import gzip
import json
from collections import OrderedDict
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from examples import shop
from goalward import Platform, Status
from goalward.testing import ScriptedModel
from goalward_chat import Conversation, Drop, Pursue, Supply, Understanding

NUMBER, ADDRESS, PAYMENT, SWAP = shop.OrderNumber, shop.Address, shop.Payment, shop.Swap
KINDS = {
    "cancel_pending_order": ("cancel_order", [NUMBER, shop.Cancellation]),
    "modify_pending_order_address": ("change_order_address", [NUMBER, ADDRESS]),
    "modify_pending_order_payment": ("change_payment", [NUMBER, PAYMENT]),
    "modify_pending_order_items": ("change_items", [NUMBER, SWAP, PAYMENT]),
    "exchange_delivered_order_items": ("exchange_items", [NUMBER, SWAP, PAYMENT]),
    "return_delivered_order_items": ("return_items", [NUMBER, shop.Returned, PAYMENT]),
    "modify_user_address": ("change_address", [ADDRESS]),
}


class Mishandled(Exception):
    """The desk did something that no task allows."""


class Customer:
    """Knows only the task's own values, and sees only the desk's replies."""

    def __init__(self, records, user_id, store, *, by_name):
        self.records, self.user, self.store = records, records.users[user_id], store
        login = {"Login": {"email": self.user["email"]}}
        name = {"NameAndZip": self.user["name"] | {"zip": self.user["address"]["zip"]}}
        self.identity, self.is_signed_in, self.turns = name if by_name else login, False, 0

    async def say(self, *commands, text=None):
        """One turn, on a platform that has just opened the store."""
        model = ScriptedModel(Understanding(commands=list(commands)))
        provides = {shop.Records: lambda _: self.records}
        options = {"models": {"default": model}, "provides": provides, "store": self.store}
        before, self.turns = self._account(), self.turns + 1
        async with Platform(agents=[shop.desk], **options) as platform:
            conversation = Conversation(platform, shop.desk, "task")
            reply = await conversation.send(text or repr(commands), key=f"m{self.turns}")
        if text != "yes" and self._account() != before:
            raise Mishandled("the shop changed with no yes")
        if self.is_signed_in and {"Login", "NameAndZip"} & set(reply.needs):
            raise Mishandled("it asked for a second sign-in")
        return reply

    async def request(self, kind, arguments):
        """Whether the desk carries a request out."""
        goal, forms = KINDS[kind]
        values = {
            form.__name__: {
                name: arguments[name] for name in form.model_fields if name in arguments
            }
            for form in forms
        }
        reply = await self.say(Pursue(goal=goal))
        if not self.is_signed_in:
            if "Login" not in reply.needs:
                raise Mishandled("it didn't ask for a sign-in")
            reply, self.is_signed_in = await self._in_pieces(self.identity), True
        await self._change_the_subject(reply)
        # The last field is first given wrongly, and put right once the desk has had it.
        name = forms[-1].__name__
        field = list(values[name])[-1]
        slip = values | {name: values[name] | {field: self._other_than(field, values[name][field])}}
        reply, unsaid = await self._as_asked(reply, slip)
        if name not in unsaid:
            reply = await self.say(Supply(values={name: {field: values[name][field]}}))
        reply, _ = await self._as_asked(reply, {name: values[name] for name in unsaid})
        was_asked = bool(reply.questions)
        if was_asked:
            self._check_shown(reply, values)
            await self.say(text="no")
        elif reply.needs:
            await self.say(Drop())
        reply = await self.say(Pursue(goal=goal, values=values))
        if bool(reply.questions) != was_asked:
            raise Mishandled("a request went one way in pieces, and another way whole")
        if not was_asked:
            if reply.needs:
                await self.say(Drop())
            return False
        self._check_shown(reply, values)
        return (await self.say(text="yes")).runs[0].status is Status.COMPLETED

    async def _change_the_subject(self, open_reply):
        reply = await self.say(Pursue(goal="list_orders"))
        if not all(id in reply.text for id in self.user["orders"]):
            raise Mishandled("it didn't list the orders")
        if reply.needs != open_reply.needs:
            raise Mishandled("it didn't come back to the open request")

    async def _as_asked(self, reply, values):
        """Give each value once it is asked for. Returns the last reply, and the values left."""
        left = dict(values)
        while name := next((name for name in reply.needs if name in left), None):
            reply = await self._in_pieces({name: left.pop(name)})
        return reply, left

    async def _in_pieces(self, values):
        [(name, fields)] = values.items()
        for field, value in fields.items():
            reply = await self.say(Supply(values={name: {field: value}}))
        return reply

    def _other_than(self, field, value):
        known = {
            "reason": ["no longer needed", "ordered by mistake"],
            "payment_method_id": self.user["payment_methods"],
        }
        return next((other for other in known.get(field, ()) if other != value), f"{value}0")

    def _check_shown(self, reply, values):
        parts = (part for fields in values.values() for part in fields.values())
        words = (word for part in parts for word in (part if isinstance(part, list) else [part]))
        if hidden := [word for word in words if word not in reply.text]:
            raise Mishandled(f"it asked for a yes without showing {hidden[0]}")

    def _account(self):
        return deepcopy([self.user, *(self.records.orders[id] for id in self.user["orders"])])


async def play(task, shop_as_json, store, *, by_name):
    """The number of turns that a task took. Raises `Mishandled` if it doesn't count."""
    # A service's plain dicts are searched for secrets at each use, as a real database never is.
    records = shop.Records(**{k: OrderedDict(v) for k, v in json.loads(shop_as_json).items()})
    customer = Customer(records, task["user_id"], store, by_name=by_name)
    for number, request in enumerate(task["requests"], 1):
        if await customer.request(request["kind"], request["arguments"]) != request["accepted"]:
            raise Mishandled(f"request {number} was {'refused' if request['accepted'] else 'done'}")
    for id, status in task["statuses_after"].items():
        if (found := records.orders[id]["status"]) != status:
            raise Mishandled(f"{id} is {found}, not {status}")
    return customer.turns


def report(path):
    """Prints each task that doesn't count, and then the score. Gives the exit code."""
    content = path.read_bytes()
    data = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    shop_as_json = json.dumps({part: data[part] for part in ("users", "orders", "products")})
    tasks, passed, turns = data["tasks"], 0, 0
    with TemporaryDirectory() as folder:
        for number, task in enumerate(tasks, 1):
            store = Path(folder, f"{number}.db")
            try:
                turns += asyncio.run(play(task, shop_as_json, store, by_name=number % 2 == 0))
                passed += 1
            except Mishandled as fault:
                print(f"Task {number}: {fault}.", flush=True)
    print(
        f"{passed} of {len(tasks)} tasks ended right, in {turns:,} turns. "
        "The understanding is scripted, so this is no τ-bench score."
    )
    return int(passed < len(tasks))
