"""Logs the course of runs from their events: names, counts and times, and never content."""

import logging
from collections.abc import Sequence
from contextvars import copy_context
from datetime import datetime
from typing import Any

from goalward._execution.loggers import RUNS, is_heard, logger
from goalward._journal.events import Data, Event

_ENDINGS = {
    "FAILED": logging.ERROR,
    **dict.fromkeys(("STUCK", "OVER_BUDGET", "UNAVAILABLE"), logging.WARNING),
}


class RunLog:
    """A listener. An error's message may quote a value, so only its type and place are logged."""

    def __init__(self) -> None:
        self._began: dict[str, dict[str, datetime]] = {}

    def __call__(self, event: Event, earlier: Sequence[Event]) -> None:
        """Log an event, if it is of a kind that has a line."""
        data = event.data
        attempt = data.get("attempt") or data.get("scope")
        if event.kind == "step_started":
            self._began.setdefault(event.run_id, {})[data["attempt"]] = event.at
        elif event.kind in ("step_finished", "step_failed"):
            began = self._began.get(event.run_id, {}).pop(data["attempt"], None)
            data = data | {"seconds": began and round((event.at - began).total_seconds(), 3)}
        elif event.kind == "run_stopped":
            self._began.pop(event.run_id, None)
        level, details = _line(event.kind, data)
        if level and is_heard(level):
            step = {"step": attempt.partition("#")[0]} if attempt else {}
            known = {name: value for name, value in details.items() if value is not None}
            log = logger(RUNS, run=event.run_id, agent=event.path[-1], **step)
            copy_context().run(_write, log, level, event.kind.replace("_", " "), known)


def _write(log: Any, level: int, message: str, details: Data) -> None:
    from structlog.contextvars import unbind_contextvars

    unbind_contextvars("step")  # An event may be heard within some other step's work.
    log.log(level, message, **details)


def _line(kind: str, data: Data) -> tuple[int, Data]:
    def parts(*names: str) -> Data:
        return {name: data.get(name) for name in names}

    def cause() -> Data:
        error = data.get("error") or {}
        return {"error": error.get("type"), "where": error.get("where")}

    match kind:
        case "run_started":
            return logging.INFO, parts("planner") | {"parent": data.get("parent", {}).get("run")}
        case "run_resumed" | "step_started" | "step_finished":
            return logging.INFO, parts("seconds")
        case "run_stopped":
            level = _ENDINGS.get(data["status"], logging.INFO)
            return level, parts("status") | cause()
        case "step_failed":
            level = _ENDINGS.get(data["status"].upper(), logging.INFO)
            return level, parts("status", "seconds") | cause()
        case "step_retried":
            return logging.WARNING, cause()
        case "planner_failed":
            return logging.ERROR, cause()
        case "condition_evaluated" if "error" in data:
            return logging.WARNING, parts("condition") | cause()
        case "question_asked" | "question_answered":
            return logging.INFO, parts("question", "accepted")
        case "model_called":
            details = parts("model", "tokens", "usd", "seconds")
            return logging.DEBUG, details | {"failed": "error" in data}
        case "tool_called":
            return logging.DEBUG, parts("tool") | {"failed": "error" in data}
    return logging.NOTSET, {}
