"""How a run that has stopped is reported."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from goalward._cli.hints import Hint
from goalward._cli.output import EXIT_CODES, Output, can_show, say
from goalward._declarations.vocabulary import Status
from goalward._execution.snapshot import Run
from goalward._journal.events import Data
from goalward._kernel.explaining.explanation import Explanation

_HINTS_SHOWN = 10


def report(run: Run[Any], output: Output, *advice: Hint | str) -> int:
    """Print the result, or the explanation and what to do next. Gives the exit code."""
    described = describe_run(run) | {"next": [a.command for a in advice if isinstance(a, Hint)]}
    if run.status is Status.COMPLETED:
        output.result(_as_text(run.result, described["result"], output), described)
    else:
        more = len(advice) - _HINTS_SHOWN
        rest = [f"And {more} more, which `goalward show` lists."] * (more > 0)
        say("\n".join([*_explanation(run, advice), *map(str, advice[:_HINTS_SHOWN]), *rest]))
        output.result(None, described)
    return EXIT_CODES[run.status]


def describe_run(run: Run[Any]) -> Data:
    """A run as JSON."""
    return {
        "id": run.id,
        "agent": run.agent,
        "status": run.status.value,
        "result": run._result_as_json(),
        "actions": run.actions,
        "explanation": run.explain(),
        "error": run.error,
        "usage": asdict(run.usage),
        "questions": to_jsonable_python(list(map(asdict, run.questions))),
        "waits": to_jsonable_python(run.waits),
        "undone": run.undone,
    }


def _explanation(run: Run[Any], advice: tuple[Hint | str, ...]) -> list[str]:
    """Why a run has no result, less what the hints say better."""
    if (stop := run._state.stop) is None:
        return [f"{run.agent} is running."]
    explanation = Explanation.of(stop)
    if run.status is Status.WAITING and all(isinstance(each, Hint) for each in advice):
        if "headline" not in stop:
            return [f"{run.agent} is waiting for an answer."]
        return [explanation.headline, *explanation.effects]
    is_superseded = run.status is Status.OVER_BUDGET or (
        run.status is Status.FAILED
        and (bool(explanation.remedies) or any("cure" in cause for cause in explanation.causes))
    )
    return [explanation.text(advises=not is_superseded)]


def _as_text(result: object, data: Any, output: Output) -> str:
    """Text as it is, an object by a `__str__` of its own, and anything else as JSON."""
    if type(result).__str__ not in (object.__str__, BaseModel.__str__):
        return str(result)
    readable = json.dumps(data, indent=2, ensure_ascii=False)
    # Only JSON's own escapes keep it valid.
    return readable if can_show(readable, output.stream) else json.dumps(data, indent=2)
