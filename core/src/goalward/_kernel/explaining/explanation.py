"""An explanation as data, and its one rendering as text."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from goalward._declarations.errors import NoPlan
from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import Cause, Error, Remedy, RunStopped

_MOST_LINES = 40
_DEEPEST_INDENT = 10


class Explanation(NamedTuple):
    """Why a run has no result. `advice` is what its own caller can do, and so is no use above."""

    headline: str
    causes: Sequence[Cause] = ()
    notes: Sequence[str] = ()
    advice: Sequence[str] = ()
    effects: Sequence[str] = ()
    remedies: Sequence[Remedy] = ()

    @classmethod
    def of(cls, stop: RunStopped) -> Self:
        """The explanation in a `run_stopped`. The first release kept only its text."""
        if "headline" not in stop:
            return cls(stop.get("explanation", ""))
        parts = stop["causes"], stop["notes"], stop["advice"], stop.get("effects", ())
        return cls(stop["headline"], *parts, stop.get("remedies", ()))

    def as_stop(self, status: Status, error: Error | None = None) -> RunStopped:
        """The data of `run_stopped`."""
        stop = RunStopped(
            status=status.value,
            explanation=self.text(),
            error=error,
            headline=self.headline,
            causes=list(self.causes),
            notes=list(self.notes),
            advice=list(self.advice),
        )
        return {**stop, "remedies": list(self.remedies)} if self.remedies else stop

    def text(self, *, advises: bool = True) -> str:
        """All of it, in lines."""
        advice = self.advice if advises else ()
        return "\n".join([self.headline, *self.cause_lines(), *self.notes, *self.effects, *advice])

    def cause_lines(self) -> list[str]:
        """The causes, each indented beneath the one that it explains."""
        lines = [
            "  " * min(cause["depth"], _DEEPEST_INDENT) + line
            for cause in self.causes
            for line in cause["text"].split("\n")
        ]
        if len(lines) > _MOST_LINES:
            half = _MOST_LINES // 2
            lines[half:-half] = [f"  … {len(lines) - 2 * half} more lines …"]
        return lines


class DeadEnd(NoPlan):
    """No plan exists, for the reasons in `explanation`."""

    def __init__(self, explanation: Explanation) -> None:
        super().__init__(explanation.text())
        self.explanation = explanation
