"""Loggers that follow the application's choices. A library configures no logging."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

RUNS = "goalward.runs"
"""The logger of the starts and ends of runs and steps."""

# Without any handler, `logging` would print warnings and errors itself.
logging.getLogger("goalward").addHandler(logging.NullHandler())


def is_heard(level: int = logging.ERROR) -> bool:
    """Whether the application may want lines about runs. Asking doesn't import structlog."""
    if "structlog" in sys.modules:
        import structlog

        if structlog.is_configured():
            return True
    log: logging.Logger | None = logging.getLogger(RUNS)
    log = log if log and log.isEnabledFor(level) else None
    while log:
        if any(not isinstance(handler, logging.NullHandler) for handler in log.handlers):
            return True
        log = log.parent if log.propagate else None
    return False


def label_lines(**labels: str) -> Callable[[], None]:
    """Label the lines of every structlog logger in this context. Gives the way to stop."""
    from structlog.contextvars import bind_contextvars, reset_contextvars

    return partial(reset_contextvars, **bind_contextvars(**labels))


def logger(name: str = "goalward", /, **context: Any) -> "FilteringBoundLogger":
    """Structlog's logger. Left unconfigured it would print to stdout, so then it uses `logging`."""
    import structlog

    if structlog.is_configured():
        log = structlog.get_logger(name)
    else:
        steps: list[Any] = [
            structlog.processors.format_exc_info,
            structlog.processors.KeyValueRenderer(key_order=["event"]),
        ]
        log = structlog.wrap_logger(logging.getLogger(name), steps, structlog.stdlib.BoundLogger)
    bound: FilteringBoundLogger = log.bind(**context)
    return bound


def log_error(what: str, error: Exception, redact: Callable[[str], str], **context: str) -> None:
    """Log an error that must not reach a run."""
    logger(**context).error(what, error=redact(f"{type(error).__name__}: {error}"))


def guarded_logger(redact: Callable[[str], str], **labels: str) -> "FilteringBoundLogger":
    """A logger for users' code. It clears secrets from each line and from its traceback.

    A field that has the name of a label gets an underscore after it, so that both are kept.
    """
    import structlog

    steps: list[Any] = [
        structlog.processors.format_exc_info,
        lambda _log, _level, line: cleared(line, redact),
        lambda _log, _level, line: {f"{k}_" if k in labels else k: v for k, v in line.items()},
    ]
    outer = structlog.wrap_logger(logger(**labels), steps, structlog.make_filtering_bound_logger(0))
    bound: FilteringBoundLogger = outer.bind()
    return bound


def cleared(line: dict[str, Any], redact: Callable[[str], str]) -> dict[str, Any]:
    """A log line, in which any part that holds a secret has become text without it."""

    def clear(value: Any) -> Any:
        text = value if isinstance(value, str) else repr(value)
        return value if (clean := redact(text)) == text else clean

    return {clear(key): clear(value) for key, value in line.items()}
