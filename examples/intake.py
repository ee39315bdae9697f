"""Takes in a batch of invoices, and sends only the doubtful ones to a person.

goalward run examples/intake.py --input 'list[Document]=@examples/data/invoices.json' --id i1
goalward answer i1~q1 yes --target examples/intake.py
goalward answer i1~q2 no --target examples/intake.py
"""

import re

from pydantic import BaseModel

from goalward import Batch, Each, action, agent, condition, goal


class Document(BaseModel):
    name: str
    text: str


class Invoice(BaseModel):
    name: str
    euros: int


class Checked(BaseModel):
    invoice: Invoice


@agent(read_only=True)
class Review:
    """Checks one invoice."""

    @action
    def read(self, document: Document) -> Invoice:
        if not (total := re.search(r"Total: (\d+) euros", document.text)):
            raise ValueError("it has no total")
        return Invoice(name=document.name, euros=int(total[1]))

    @condition
    def is_small(self, invoice: Invoice) -> bool:
        return invoice.euros <= 1000

    @action(pre="is_small", post="cleared")
    def clear(self, invoice: Invoice) -> None: ...

    @action(
        confirm="Is {invoice.name} really for {invoice.euros} euros?",
        approver="accounts",
        post="cleared",
        read_only=True,
        cost=5,
    )
    def ask(self, invoice: Invoice) -> None: ...

    @goal(pre="cleared")
    def accept(self, invoice: Invoice) -> Checked:
        return Checked(invoice=invoice)


@agent(subagents=[Each(Review, limit=16)], read_only=True)
class Intake:
    """Takes in invoices."""

    @goal
    def report(self, batch: Batch[Checked]) -> str:
        """Check every document, and add up those that pass."""
        total = sum(checked.invoice.euros for checked in batch.results)
        left = (f"{failure.item.name} is {failure.status.lower()}." for failure in batch.failures)
        return " ".join([f"{len(batch.results)} invoices come to {total} euros.", *left])
