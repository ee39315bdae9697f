"""The hooks. Every run imports this, so OpenTelemetry waits until traces are wanted."""

from typing import TYPE_CHECKING

from goalward import GoalwardError, hookimpl
from goalward_otel._settings import wants_traces
from goalward_otel._warning import warn

if TYPE_CHECKING:
    from goalward_otel._tracing import Tracing


class Plugin:
    """Made anew for each platform. It listens only if spans have somewhere to go."""

    def __init__(self) -> None:
        self._tracing = _start_tracing() if wants_traces() else None
        if self._tracing:
            self.goalward_event = self._tracing.goalward_event

    @hookimpl
    def goalward_carriers(self) -> dict[str, "Tracing"]:
        return {self._tracing.name: self._tracing} if self._tracing else {}


def _start_tracing() -> "Tracing":
    try:
        from goalward_otel._provider import tracer
        from goalward_otel._tracing import Tracing

        return Tracing(tracer())
    except Exception as error:
        # A run goes on without a plugin that fails to load, and would say nothing of it.
        kind = "" if isinstance(error, GoalwardError) else f"{type(error).__name__}: "
        warn(f"Runs are not traced. {kind}{error}")
        raise
