"""Loggers that follow the application's choices. A library configures no logging."""

import logging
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
