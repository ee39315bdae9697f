"""Tells whoever asked for traces that they are not getting them."""

import logging

_log = logging.getLogger("goalward.otel")


def warn(message: str) -> None:
    """Log a warning. Where logging isn't configured it goes to stderr, unlike Goalward's others."""
    _log.warning("%s", message)
    if _log.isEnabledFor(logging.WARNING) and not _has_a_reader(_log) and logging.lastResort:
        logging.lastResort.handle(logging.makeLogRecord({"msg": message}))


def _has_a_reader(log: logging.Logger | None) -> bool:
    if log is None:
        return False
    is_read = any(not isinstance(handler, logging.NullHandler) for handler in log.handlers)
    return is_read or not log.propagate or _has_a_reader(log.parent)
