"""A refund, three agents deep, with parallel steps, model calls, a tool, questions and a payment.

All that it does is noted in a log file, which outlives a kill.
"""

import asyncio
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import BaseModel

from goalward import (
    Agent,
    Ai,
    Context,
    Platform,
    RunSubagent,
    Status,
    WaitFor,
    action,
    goal,
    tool,
)
from goalward.testing import ScriptedModel


class Claim(BaseModel):
    amount: int


class Summary(BaseModel):
    text: str


class Fee(BaseModel):
    amount: int


class Account(BaseModel):
    number: int


class Hold(BaseModel):
    amount: int


class Receipt(BaseModel):
    text: str


CLAIM = Claim(amount=40)
RESULT = Receipt(text="on summarise: on check, on rate 3: paid 38 to 7")


class Log:
    def __init__(self, path):
        self._path = Path(path)
        self._path.touch()

    def add(self, line):
        with self._path.open("a") as file:
            file.write(f"{line}\n")

    async def work(self, line):
        """An effect, then a moment in which a kill leaves it unrecorded."""
        self.add(line)
        await asyncio.sleep(0.002)

    @property
    def lines(self):
        return self._path.read_text().splitlines()


def model_for(log):
    class Echo(ScriptedModel):
        """Its reply follows from the request alone, so it is the same in any process."""

        async def _agenerate(self, messages, *_, **__):
            asked = messages[-1].text
            await log.work(f"model {asked}")
            calls = [{"name": "rate", "args": {}, "id": "1"}] * (asked == "quote")
            reply = AIMessage(f"on {asked}", tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Echo()


def agent_for(log):
    @tool
    async def rate() -> str:
        await log.work("tool rate")
        return "rate 3"

    @action
    async def reserve(claim: Claim, fee: Fee) -> Hold:
        await log.work("step reserve")
        return Hold(amount=claim.amount - fee.amount)

    @action
    async def ask_account(claim: Claim) -> WaitFor[Account]:
        await log.work("step ask_account")
        return WaitFor.form(Account, "Which account?")

    @goal(confirm="Pay {hold.amount}?", at_most_once=True)
    async def pay(hold: Hold, account: Account) -> Receipt:
        await log.work("step pay")
        return Receipt(text=f"paid {hold.amount} to {account.number}")

    payments = Agent("Payments", [reserve, ask_account, pay])

    @goal
    async def settle(claim: Claim, fee: Fee, ai: Ai, ctx: Context) -> Receipt:
        await log.work("step settle")
        await ctx.once("notify", lambda: log.add("once notify"))
        check, quote = await asyncio.gather(ai.text("check"), ai.text("quote", tools=[rate]))
        paid = await RunSubagent(payments, Receipt, claim, fee)
        return Receipt(text=f"{check}, {quote}: {paid.text}")

    billing = Agent("Billing", [settle])

    @action
    async def summarise(claim: Claim, ai: Ai) -> Summary:
        await log.work("step summarise")
        return Summary(text=await ai.text("summarise"))

    @action
    def price(claim: Claim) -> Fee:
        log.add("step price")
        return Fee(amount=2)

    @action(output="settled")
    async def hand_over(claim: Claim, fee: Fee) -> RunSubagent[Receipt]:
        await log.work("step hand_over")
        return RunSubagent(billing, Receipt, claim, fee)

    @action(confirm="Tell the customer?", output="letter")
    async def write(summary: Summary) -> str:
        await log.work("step write")
        return summary.text

    @goal
    async def close(letter: str, receipt: Receipt) -> Receipt:
        await log.work("step close")
        return Receipt(text=f"{letter}: {receipt.text}")

    return [Agent("Desk", [summarise, price, hand_over, write, close]), billing, payments]


def platform_for(store, log):
    return Platform(agents=agent_for(log), models={"default": model_for(log)}, store=store)


async def answer_all(platform, run, log):
    while run.status is Status.WAITING:
        question = run.questions[0]
        value = {"number": 7} if question.kind == "form" else True
        log.add(f"asked {question.id}")
        await platform.answer(question.id, value, wait=False)
        log.add(f"answered {question.id}")
        run = await platform.wait(run.id)
    return run


async def see_through(pipe, store, log_path):
    """Start the refund or go on with it, say yes to everything, and give the result."""
    log = Log(log_path)
    async with platform_for(store, log) as platform:
        platform.check("Desk")
        if pipe:
            pipe.send("ready")
        run = await platform.run("Desk", CLAIM, id="refund")
        return (await answer_all(platform, run, log)).result
