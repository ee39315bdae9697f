"""A bank that tells balances, and makes a transfer once a person has approved it.

goalward run examples/bank.py "How much is in savings?" --goal tell_balance
goalward run examples/bank.py "Move 200 from savings to holiday" --goal transfer

Transfers are kept in `.goalward/bank.db`, or in the file that BANK_LEDGER names.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, Field

from goalward import Ai, Context, ToolGroup, UserInput, action, agent, condition, goal, tool

OPENING_BALANCES = Path(__file__).parent / "data" / "accounts.json"


class Transfer(BaseModel):
    amount: Decimal = Field(gt=0, decimal_places=2)
    source: str
    destination: str


class Receipt(BaseModel):
    reference: str
    text: str

    def __str__(self) -> str:
        return self.text


class Answer(BaseModel):
    text: str

    def __str__(self) -> str:
        return self.text


@contextmanager
def ledger() -> Iterator[sqlite3.Connection]:
    """The table of transfers, locked so that two payments can't spend the same money."""
    path = Path(os.environ.get("BANK_LEDGER") or ".goalward/bank.db")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute(
            "CREATE TABLE IF NOT EXISTS transfers "
            "(key TEXT PRIMARY KEY, source TEXT, destination TEXT, amount TEXT)"
        )
        yield database


def balances(database: sqlite3.Connection) -> dict[str, Decimal]:
    opening = json.loads(OPENING_BALANCES.read_bytes())
    totals = {account: Decimal(amount) for account, amount in opening.items()}
    for _, source, destination, amount in database.execute("SELECT * FROM transfers"):
        totals[source] -= Decimal(amount)
        totals[destination] += Decimal(amount)
    return totals


@tool
def get_balances() -> dict[str, str]:
    """The balance of each of the customer's accounts, in dollars."""
    with ledger() as database:
        return {account: f"{total:.2f}" for account, total in balances(database).items()}


LEDGER = ToolGroup("ledger", [get_balances], description="The customer's accounts")


@agent(read_only=True)
class Bank:
    """Tell a customer's balances, and move money between their accounts."""

    @action(cost=1, tool_groups=["ledger"], output="reply")
    async def ask_model(self, question: UserInput, ai: Ai) -> str:
        """Have the model answer, from what the tool tells it."""
        return await ai.text(question.content, system="Call get_balances, then answer briefly.")

    @action(cost=2, tool_groups=["ledger"], output="reply")
    async def look_up(self, question: UserInput, ctx: Context) -> str:
        """With no model, give the balance of each account that is named, or else of all."""
        found = await ctx.tools("ledger").call("get_balances")
        named = [account for account in found if account in question.content.lower()]
        return "\n".join(f"{account}: ${found[account]}" for account in named or found)

    @goal(export=True)
    def tell_balance(self, reply: str) -> Answer:
        """Answer a question about the customer's balances."""
        return Answer(text=reply)

    @action
    def read_transfer(self, request: UserInput) -> Transfer | None:
        """Read a request such as "Move 200 from savings to holiday"."""
        pattern = r"(?:^|\s)\$?(\d+(?:\.\d\d?)?) from (\w+) to (\w+)"
        if found := re.search(pattern, request.content.lower()):
            return Transfer(amount=Decimal(found[1]), source=found[2], destination=found[3])
        return None

    @condition
    def is_covered(self, order: Transfer) -> bool:
        """Nobody is asked to approve a transfer that can't be made."""
        with ledger() as database:
            totals = balances(database)
        return order.destination in totals and totals.get(order.source, 0) >= order.amount

    @goal(
        export=True,
        inputs=[Transfer],
        pre="is_covered",
        confirm="Move ${order.amount} from {order.source} to {order.destination}?",
        at_most_once=True,
    )
    def transfer(self, order: Transfer, ctx: Context) -> Receipt:
        """Move money between two of the customer's accounts."""
        with ledger() as database:
            # The key outlives a crash, so a second try finds the first one's row and pays nothing.
            if not database.execute("SELECT 1 FROM transfers WHERE key = ?", [ctx.key]).fetchone():
                if balances(database)[order.source] < order.amount:
                    raise ValueError(f"{order.source} was drawn on while this transfer waited.")
                row = [ctx.key, order.source, order.destination, str(order.amount)]
                database.execute("INSERT INTO transfers VALUES (?, ?, ?, ?)", row)
        text = f"Moved ${order.amount:.2f} from {order.source} to {order.destination}."
        return Receipt(reference=ctx.key, text=text)
