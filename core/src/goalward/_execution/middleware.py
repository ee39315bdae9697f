"""Passes a model's or a tool's call through a platform's middleware, the first outermost."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, NoReturn

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import (
    Blocked,
    ErrorMark,
    MarkedError,
    ToolFailed,
    marks_of,
    text_of,
)
from goalward._execution.failures import describe_error
from goalward._execution.scope import Scope
from goalward._journal.events import Data
from goalward._registry.middleware import name_of
from goalward._tools.middleware import Method, ModelRequest, Stopped, ToolRequest
from goalward._tools.threads import is_own_cancellation

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage


class MiddlewareFailed(MarkedError):
    """Middleware raised. The call may have been made, so no outer layer repeats it."""

    marks = frozenset({ErrorMark.RETRIED})


class JobChain:
    """The `Chain` of one job. `step` names a step or a condition, or else is the job's own."""

    def __init__(self, scope: Scope, step: str | None = None) -> None:
        attempt = scope.run.attempts.get(scope.id)
        self.scope, self.step = scope, step or (attempt.step if attempt else scope.id)

    @property
    def origin(self) -> Data:
        """The fields that every request has."""
        run, caller = self.scope.run, copy_json(self.scope.tree.state.caller)
        return {"agent": run.path[-1], "step": self.step, "caller": caller, "run_id": run.id}

    def sees(self, method: Method) -> bool:
        """Whether any middleware has a method."""
        return bool(self.scope.tree.host.middleware[method])

    async def model_call(
        self, request: ModelRequest, send: Callable[[ModelRequest], Awaitable["AIMessage"]]
    ) -> "AIMessage":
        """The reply that gets through. It raises `Stopped`, or what `send` did."""
        reply: AIMessage = await _Passage(self, "model_call", request.model, send).through(request)
        return reply

    async def tool_call(
        self, request: ToolRequest, send: Callable[[ToolRequest], Awaitable[Any]]
    ) -> Any:
        """The result that gets through. It raises `Stopped`, `ToolFailed`, or what `send` did."""
        return await _Passage(self, "tool_call", request.tool, send).through(request)

    def raise_if_stopped(self, record: Mapping[str, Any]) -> None:
        """Raise what the action gets for a call that middleware has stopped."""
        if record.get("blocked"):
            self.scope.blocked = Blocked(record["error"])
            raise self.scope.blocked
        if record.get("stopped"):
            raise MiddlewareFailed(record["error"])


class _Passage:
    """One call's way through the middleware that has a method."""

    def __init__(
        self, chain: JobChain, method: Method, callee: str, send: Callable[[Any], Awaitable[Any]]
    ) -> None:
        self._method, self._send, self._redact = method, send, chain.scope.redact
        self._layers = chain.scope.tree.host.middleware[method]
        self._call = f"the call of {callee} by {chain.step}"
        self._own_errors: list[BaseException] = []
        """Those that the call itself raised, which middleware only passes on."""
        self._final: BaseException | None = None
        """An error that stands, even if outer middleware catches it."""
        self._is_over = self._has_result = False

    async def through(self, request: Any) -> Any:
        try:
            result = await self._enter(0, type(request), request)
        except Exception as error:
            raise self._final or error from None
        finally:
            self._is_over = True
        if self._final:
            raise self._final
        return result

    async def _enter(self, depth: int, kind: type, request: Any) -> Any:
        if self._final:
            raise self._final
        if self._is_over:
            raise RuntimeError("proceed was called after the middleware had returned")
        if not isinstance(request, kind):
            raise TypeError(f"proceed takes a {kind.__name__}, not a {type(request).__name__}")
        if depth == len(self._layers):
            return await self._make(request)
        layer = self._layers[depth]
        try:
            proceed = partial(self._enter, depth + 1, kind)
            return self._checked(await getattr(layer, self._method)(request, proceed))
        except BaseException as error:
            if is_own_cancellation(error):
                raise
            self._judge(name_of(layer), error)

    async def _make(self, request: Any) -> Any:
        try:
            self._has_result = (result := await self._send(request)) is not None
            return result
        except BaseException as error:
            self._own_errors.append(error)
            if marks_of(error) - {ErrorMark.RETRIED}:  # Such as a person's refusal.
                self._final = error
            raise

    def _checked(self, result: Any) -> Any:
        if isawaitable(result):
            getattr(result, "close", lambda: None)()
            raise TypeError("it returned an awaitable. Write `return await proceed(request)`")
        if result is None and self._has_result:
            raise TypeError("it dropped the result. Write `return await proceed(request)`")
        if self._method == "tool_call":
            return result
        from langchain_core.messages import AIMessage

        if not isinstance(result, AIMessage | str):
            raise TypeError(f"it returned a {type(result).__name__}, not an AIMessage or text")
        return AIMessage(result) if isinstance(result, str) else result

    def _judge(self, name: str, error: BaseException) -> NoReturn:
        while isinstance(error, BaseExceptionGroup):  # Middleware may check beside the call.
            error = max(error.exceptions, key=lambda each: ErrorMark.BLOCKED in marks_of(each))
        is_a_tools = self._method == "tool_call" and isinstance(error, ToolFailed)
        if is_a_tools or isinstance(error, Stopped) or any(error is e for e in self._own_errors):
            raise error
        if isinstance(error, Blocked):
            text = self._redact(f"{name} blocked {self._call}: {text_of(error)}")
            self._final = self._final or Stopped(text, is_blocked=True)
            raise self._final from None
        described = describe_error(error, self._redact)
        where = f" ({described['where']})" if "where" in described else ""
        text = f"The middleware {name} failed on {self._call}: {described['message']}{where}"
        raise Stopped(text, is_blocked=False) from None
