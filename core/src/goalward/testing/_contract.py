"""What the contract suites share: a loop to run the subject on, and the list of its breaches."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent import futures
from textwrap import indent
from typing import Any, NamedTuple, Self, TypeVar

_T = TypeVar("_T")

_CASES_SHOWN = 3
_SECONDS_TO_STOP = 5


class Clause(NamedTuple):
    """A promise that a plugin makes, and what to do if it doesn't keep it."""

    rule: str
    cure: str


class _Hung(Exception):
    """The subject may still hold the loop, so nothing more can be checked."""


class Contract:
    """Leaving its `with` block raises one `AssertionError` for all the clauses that were broken.

    The loop has a thread of its own, so sync and async tests can both call a suite, and a subject
    that never yields can't hang them.
    """

    def __init__(self, subject: str, timeout: float, in_time: Clause) -> None:
        self._subject, self._timeout, self._in_time = subject, timeout, in_time
        self._breaches: dict[Clause, list[str]] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(min(self._timeout, _SECONDS_TO_STOP))
        if self._breaches and kind in (None, _Hung):
            raise AssertionError(self._report()) from None

    @property
    def is_kept(self) -> bool:
        """Whether no clause has been broken so far."""
        return not self._breaches

    def breach(self, clause: Clause, case: str) -> None:
        """Note a case in which a clause doesn't hold."""
        self._breaches.setdefault(clause, []).append(case)

    def wait(self, work: Coroutine[Any, Any, _T], case: str) -> _T:
        """The result of some work. If it takes too long, the suite ends there."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        if futures.wait([future], self._timeout).not_done:
            self.breach(self._in_time, f"{case}: no end after {self._timeout:g} seconds")
            raise _Hung
        return future.result()

    def _serve(self) -> None:
        # The runner cancels whatever is left, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def _report(self) -> str:
        lines = [f"{self._subject} breaks its contract."]
        for clause, cases in self._breaches.items():
            distinct = list(dict.fromkeys(cases))
            shown = distinct[:_CASES_SHOWN]
            if len(distinct) > _CASES_SHOWN:
                shown.append(f"and {len(distinct) - _CASES_SHOWN} more")
            lines += [f"- {clause.rule}", indent("\n".join(shown), "    "), f"  {clause.cure}"]
        return "\n".join(lines)
