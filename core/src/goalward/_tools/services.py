"""Makes the services that a function takes, for one call of it."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from functools import partial
from typing import Any, TypeAlias

from goalward._declarations.aliases import expanded
from goalward._declarations.blueprint import Service
from goalward._declarations.errors import DefinitionError, GoalwardError, Unavailable
from goalward._declarations.forms import is_async, signature_of
from goalward._tools.threads import call_any

Providers: TypeAlias = Mapping[Any, Callable[[Any], Any]]
"""For each type of service, a function of the run's caller that gives one."""


def checked_providers(given: object) -> Providers:
    """What was passed as `provides`, with any generator made into a context manager."""
    if not isinstance(given, Mapping):
        raise DefinitionError("provides maps types to functions: {Session: open_session}.")
    providers: dict[Any, Callable[[Any], Any]] = {}
    for written, provider in given.items():
        form = expanded(written)
        if not _takes_one_argument(provider):
            raise DefinitionError(
                f"provides[{_name(form)}] must be a function of the run's caller. To share one "
                f"{_name(form)}, write lambda caller: contextlib.nullcontext(the_one)."
            )
        if inspect.isgeneratorfunction(provider):
            providers[form] = contextmanager(provider)
        elif inspect.isasyncgenfunction(provider):
            providers[form] = asynccontextmanager(provider)
        else:
            providers[form] = provider
    return providers


def unprovided(providers: Providers, user: str, wanted: Iterable[Service]) -> Iterator[str]:
    """A sentence for each service that something requires and the platform lacks."""
    for service in wanted:
        if service.required and service.form not in providers:
            name = _name(service.form)
            yield (
                f"{user} takes Provided[{name}], which this platform doesn't provide. "
                f"Give it Platform(provides={{{name}: open_it}})."
            )


class Services:
    """The services of one run. `on_made` is shown each one before any user's code is."""

    def __init__(
        self, providers: Providers, caller: Callable[[], Any], on_made: Callable[[object], None]
    ) -> None:
        self.providers, self._caller, self._on_made = providers, caller, on_made

    async def call(
        self, function: Callable[..., Any], wanted: Iterable[Service], arguments: dict[str, Any]
    ) -> Any:
        """Call a function with its services, which are closed when it ends, and see its error."""
        at_hand = [service for service in wanted if service.form in self.providers]
        for problem in unprovided(self.providers, _name(function), wanted):
            raise DefinitionError(problem)
        absent = (s for s in wanted if s not in at_hand and not s.has_default)
        call = partial(function, **arguments, **{service.parameter: None for service in absent})
        if is_async(function):
            return await self._call_async(call, at_hand)
        return await call_any(partial(self._call_sync, call, at_hand, asyncio.get_running_loop()))

    async def _call_async(self, call: Callable[..., Any], wanted: list[Service]) -> Any:
        with _own_outcome() as outcome:
            async with AsyncExitStack() as stack:
                made = {
                    s.parameter: self._seen(await _enter(stack, self._given(s))) for s in wanted
                }
                with outcome:
                    return await call(**made)

    def _call_sync(
        self, call: Callable[..., Any], wanted: list[Service], loop: asyncio.AbstractEventLoop
    ) -> Any:
        """In the function's own thread, to which a connection such as SQLite's is bound."""
        with _own_outcome() as outcome, ExitStack() as stack:
            made = {}
            for service in wanted:
                given = self._given(service)
                if isinstance(given, AbstractContextManager):
                    given = stack.enter_context(given)
                elif isinstance(given, AbstractAsyncContextManager) or inspect.isawaitable(given):
                    given = stack.enter_context(_held_on(loop, given))
                made[service.parameter] = self._seen(given)
            with outcome:
                return call(**made)

    def _given(self, service: Service) -> Any:
        return self._seen(self.providers[service.form](self._caller()))

    def _seen(self, service: Any) -> Any:
        self._on_made(service)
        return service


class _Outcome:
    """Notes that a function has been called, and what it raised."""

    has_run = False
    error: BaseException | None = None

    def __enter__(self) -> None:
        self.has_run = True

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.error = error


@contextmanager
def _own_outcome() -> Iterator[_Outcome]:
    """A service that closes can neither swallow the function's error, nor say it did nothing."""
    outcome = _Outcome()
    try:
        yield outcome
    except Unavailable as error:
        if outcome.has_run and error is not outcome.error:
            raise GoalwardError(
                f"A service failed to close, after the code ran: {error}"
            ) from error
        raise
    if outcome.error:
        raise outcome.error


async def _enter(stack: AsyncExitStack, given: Any) -> Any:
    if isinstance(given, AbstractAsyncContextManager):
        return await stack.enter_async_context(given)
    if isinstance(given, AbstractContextManager):
        return stack.enter_context(given)
    return await _enter(stack, await given) if inspect.isawaitable(given) else given


@contextmanager
def _held_on(loop: asyncio.AbstractEventLoop, given: Any) -> Iterator[Any]:
    """An async service, for a thread. One task enters and leaves it, as cancel scopes require."""
    entered, released = Future[Any](), Future[BaseException | None]()

    async def hold() -> None:
        stack = AsyncExitStack()
        entered.set_result(await _enter(stack, given))
        error: BaseException | None = asyncio.CancelledError()
        try:
            error = await asyncio.shield(asyncio.wrap_future(released))
        finally:
            raised = (type(error), error, error.__traceback__) if error else (None, None, None)
            await stack.__aexit__(*raised)

    holding = asyncio.run_coroutine_threadsafe(hold(), loop)
    wait([entered, holding], return_when=FIRST_COMPLETED)
    if not entered.done():
        holding.result()  # It raises what kept the service from being entered.
    try:
        yield entered.result()
    except BaseException as error:
        released.set_result(error)
        raise
    else:
        released.set_result(None)
    finally:
        holding.result()


def _takes_one_argument(provider: Any) -> bool:
    try:
        signature_of(provider).bind(None)
    except TypeError:
        return False
    except ValueError:  # It is built in, and has no signature to read.
        pass
    return True


def _name(thing: object) -> str:
    return getattr(thing, "__name__", str(thing))
