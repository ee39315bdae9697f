"""Builds small agents in a line or two."""

import inspect

from pydantic import BaseModel, create_model

import goalward


def models(names, base=BaseModel):
    """A pydantic model for each name, with one field `n`."""
    return [create_model(name, __base__=base, n=(int, 0)) for name in names.split()]


def function(name, needs, returns, body):
    """An async function with these annotations. `body` gets its arguments in order."""

    async def call(**arguments):
        result = body(*(arguments.get(parameter) for parameter in needs))
        return await result if inspect.iscoroutine(result) else result

    needs = needs if isinstance(needs, dict) else {f"in{at}": form for at, form in enumerate(needs)}
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter(p, keyword, annotation=form) for p, form in needs.items()]
    call.__signature__ = inspect.Signature(parameters, return_annotation=returns)
    call.__name__ = name
    return call


def step(name, needs, returns, body=None, **options):
    """An action that, by default, returns a new value of its return type."""
    default = lambda *_: returns and returns()  # noqa: E731
    return goalward.action(**options)(function(name, needs, returns, body or default))


def aim(name, needs, returns, body=None, **options):
    """A goal that, by default, returns a new value of its return type."""
    return goalward.goal(**options)(function(name, needs, returns, body or (lambda *_: returns())))


def check(name, needs, body):
    """A condition."""
    return goalward.condition(function(name, needs, bool, body))


def raises(error):
    def body(*_):
        raise error

    return body


def data_of(run, kind):
    return [event.data for event in run.events if event.kind == kind]
