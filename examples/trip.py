"""A trip that is booked whole or not at all.

    goalward run examples/trip.py --input 'Trip={"traveller": "guest", "city": "Lisbon"}' --id t1
    goalward answer t1 yes --target examples/trip.py
    goalward signal t1 'Settled={"reference": "payment-1"}' --target examples/trip.py

Answer no, or cancel the run, and the bookings are undone. Keep `goalward worker examples/trip.py`
running, and a question that the manager leaves for two days goes to a director.
"""

import sys
from datetime import timedelta

from pydantic import BaseModel

from goalward import Context, Provided, Retry, Unavailable, WaitFor, action, agent, goal


class Trip(BaseModel):
    traveller: str
    city: str


class Booking(BaseModel):
    reference: str
    euros: int


class Flight(Booking): ...


class Hotel(Booking): ...


class Car(Booking): ...


class Quote(BaseModel):
    references: list[str]
    euros: int


class Approval(BaseModel):
    quote: Quote


class Payment(BaseModel):
    quote: Quote


class Settled(BaseModel):
    reference: str


class Suppliers:
    """Stands for the airline, the hotels and the bank. A real one takes `key` for idempotency."""

    def book(self, what: str, trip: Trip, key: str) -> str:
        if what == "hotel" and trip.city == "Paris":
            raise Unavailable("the hotel is full")
        print(f"Booked a {what} in {trip.city}.", file=sys.stderr)
        return f"{what}:{key}"

    def release(self, reference: str) -> None:
        print(f"Released the {reference.partition(':')[0]}.", file=sys.stderr)

    def charge(self, euros: int) -> None:
        print(f"Charged {euros} euros.", file=sys.stderr)


provides = {Suppliers: lambda caller: Suppliers()}


def release(booking: Booking, suppliers: Provided[Suppliers]) -> None:
    suppliers.release(booking.reference)


AGAIN = Retry(3, on=ConnectionError)


@agent
class Travel:
    """Books a business trip."""

    @action(undo=release, retry=AGAIN)
    def flight(self, trip: Trip, suppliers: Provided[Suppliers], ctx: Context) -> Flight:
        return Flight(reference=suppliers.book("flight", trip, ctx.key), euros=300)

    @action(undo=release, retry=AGAIN, cost=1)
    def hotel(self, trip: Trip, suppliers: Provided[Suppliers], ctx: Context) -> Hotel:
        return Hotel(reference=suppliers.book("hotel", trip, ctx.key), euros=400)

    @action(undo=release, retry=AGAIN, cost=5)
    def dearer_hotel(self, trip: Trip, suppliers: Provided[Suppliers], ctx: Context) -> Hotel:
        return Hotel(reference=suppliers.book("dearer hotel", trip, ctx.key), euros=900)

    @action(undo=release, retry=AGAIN)
    def car(self, trip: Trip, flight: Flight, suppliers: Provided[Suppliers], ctx: Context) -> Car:
        return Car(reference=suppliers.book("car", trip, ctx.key), euros=100)

    @action(read_only=True)
    def quote(self, flight: Flight, hotel: Hotel, car: Car) -> Quote:
        parts = (flight, hotel, car)
        return Quote(references=[p.reference for p in parts], euros=sum(p.euros for p in parts))

    @action(
        confirm="Spend {quote.euros} euros?",
        approver="manager",
        expires=timedelta(days=2),
        on_expiry="reroute",
        read_only=True,
        cost=1,
    )
    def ask_manager(self, quote: Quote) -> Approval:
        return Approval(quote=quote)

    @action(confirm="Spend {quote.euros} euros?", approver="director", read_only=True, cost=5)
    def ask_director(self, quote: Quote) -> Approval:
        return Approval(quote=quote)

    @action(at_most_once=True)
    def pay(self, approval: Approval, suppliers: Provided[Suppliers]) -> Payment:
        suppliers.charge(approval.quote.euros)
        return Payment(quote=approval.quote)

    @action(read_only=True)
    def hear_from_bank(self, payment: Payment) -> WaitFor[Settled]:
        return WaitFor.signal(Settled)

    @goal(read_only=True)
    def confirm(self, trip: Trip, payment: Payment, settled: Settled) -> str:
        """Book and pay for a trip."""
        return f"The trip to {trip.city} is booked, for {payment.quote.euros} euros."
