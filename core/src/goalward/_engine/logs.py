"""Loggers that follow the application's choices. A library configures no logging."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger


def logger(**context: Any) -> "FilteringBoundLogger":
    """Structlog's logger. Left unconfigured it would print to stdout, so then it uses `logging`."""
    import structlog

    if structlog.is_configured():
        log = structlog.get_logger("goalward")
    else:
        steps: list[Any] = [
            structlog.processors.format_exc_info,
            structlog.processors.KeyValueRenderer(key_order=["event"]),
        ]
        log = structlog.wrap_logger(
            logging.getLogger("goalward"), steps, structlog.stdlib.BoundLogger
        )
    bound: FilteringBoundLogger = log.bind(**context)
    return bound


def redacting(log: "FilteringBoundLogger", redact: Callable[[str], str]) -> "FilteringBoundLogger":
    """A logger that clears secrets from each line, and from its traceback, before `log` gets it."""
    import structlog

    def cleared(value: Any) -> Any:
        text = value if isinstance(value, str) else repr(value)
        return value if (clean := redact(text)) == text else clean

    steps: list[Any] = [
        structlog.processors.format_exc_info,
        lambda _log, _level, line: {key: cleared(value) for key, value in line.items()},
    ]
    outer = structlog.wrap_logger(log, steps, structlog.make_filtering_bound_logger(0))
    bound: FilteringBoundLogger = outer.bind()
    return bound
