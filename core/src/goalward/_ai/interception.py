"""Takes one request through middleware, and says what the journal is to keep of that."""

from collections.abc import Callable
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage

from goalward._ai.exchange import Answer, Exchange
from goalward._ai.messages import reply_as_data
from goalward._journal.payloads import ModelOutcome
from goalward._tools.middleware import Chain, ModelRequest, Stopped


async def intercepted(
    chain: Chain,
    exchange: Exchange,
    mend: Callable[[list[BaseMessage]], list[BaseMessage]],
    *,
    stream: bool,
) -> tuple[Answer, list[BaseMessage] | None]:
    """The answer as middleware has left it, and the messages that the model was sent, if any.

    `mend` has the last word on the messages that middleware passes on.
    """
    answers: list[Answer] = []
    sent: list[BaseMessage] | None = None

    async def send(request: ModelRequest) -> AIMessage:
        nonlocal sent
        sent = mend(_copies(request.messages))
        answers.append(answer := await replace(exchange, messages=sent).send())
        if isinstance(answer.result, Exception):
            raise answer.result
        return answer.result.model_copy(deep=True)

    tools = tuple(tool["function"]["name"] for tool in exchange.tools)
    model, messages = str(exchange.model), _copies(exchange.messages)
    request = ModelRequest(
        **chain.origin, model=model, messages=messages, tools=tools, stream=stream
    )
    result: AIMessage | Exception
    try:
        result = await chain.model_call(request, send)
    except Stopped as stopped:
        result, outcome = stopped, ModelOutcome(error=str(stopped))
        outcome["blocked" if stopped.is_blocked else "stopped"] = True
    except Exception as error:
        result, outcome = error, ModelOutcome(error=_outcome_of(error, answers)["error"])
    else:
        outcome = ModelOutcome(reply=reply_as_data(result))
        last = next((a.outcome for a in reversed(answers) if "reply" in a.outcome), ModelOutcome())
        # A reply that was cut off is no more whole for having been rewritten.
        for flag in ("cut_off", "withheld", "paused"):
            if last.get(flag):
                outcome[flag] = True
        if "pieces" in last and AIMessage(**last["reply"]).text == result.text:
            outcome["pieces"] = last["pieces"]
    model, seconds = answers[-1].model if answers else model, sum(a.seconds for a in answers)
    return Answer(outcome | _total(answers), result, model, seconds), sent


def _outcome_of(error: Exception, answers: list[Answer]) -> ModelOutcome:
    for answer in answers:
        if answer.result is error:
            return answer.outcome
    raise error


def _copies(messages: list[BaseMessage]) -> list[BaseMessage]:
    return [message.model_copy(deep=True) for message in messages]


def _total(answers: list[Answer]) -> ModelOutcome:
    """Middleware may have asked more than once, or not at all."""
    outcomes = [answer.outcome for answer in answers]
    prices = [outcome["usd"] for outcome in outcomes]
    total = ModelOutcome(
        tokens=sum(outcome["tokens"] for outcome in outcomes),
        input_tokens=sum(outcome.get("input_tokens", 0) for outcome in outcomes),
        output_tokens=sum(outcome.get("output_tokens", 0) for outcome in outcomes),
        usd=None if None in prices else sum(filter(None, prices)),
    )
    if any("estimated" in outcome for outcome in outcomes):
        total["estimated"] = True
    return total
