"""The faults of set-up that several patterns share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from goalward import DefinitionError
from goalward.planning import Outline
from goalward_patterns._wiring import gives_of, reads_of
from goalward_patterns._words import listed


def require(is_right: bool, option: str, value: object, expected: str) -> None:
    """Refuse an option where it is written."""
    if not is_right:
        raise DefinitionError(f"{option}={value!r:.60} won't do. It must be {expected}.")


def require_names(option: str, names: object) -> None:
    """Steps go by their names, as a class's methods don't exist yet when its decorator is read."""
    are_names = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    require(names is None or are_names, option, names, "a list of steps' names")


def require_name(option: str, name: object) -> None:
    """As `require_names`, for one."""
    require(isinstance(name, str | None), option, name, "a name")


def require_count(option: str, number: object) -> None:
    """It may be unset."""
    is_count = type(number) is int and number >= 1
    require(number is None or is_count, option, number, "a whole number, 1 or more")


def require_function(option: str, function: object) -> None:
    """It may be unset."""
    require(function is None or callable(function), option, function, "a function")


def misnamed(outline: Outline, option: str, names: Iterable[str | None] | None) -> Iterator[str]:
    """Names that are no step's, or that come twice."""
    for name, count in Counter(name for name in names or () if name is not None).items():
        if name not in outline.steps:
            yield f"{option}= names {name}, which is no step. {_hint(name, outline.steps)}"
        elif count > 1:
            yield f"{option}= names {name} {count} times. Name it once."


def short_of_runs(outline: Outline, steps: Iterable[str], rounds: int, cure: str) -> Iterator[str]:
    """Steps that couldn't take part in every round."""
    for step in (outline.steps[name] for name in steps):
        if step.max_runs < rounds:
            yield (
                f"{step.name} has max_runs={step.max_runs}, too few for {rounds} rounds. "
                f"Give it max_runs={rounds}, or {cure}."
            )


def unfit_until(outline: Outline, until: str | None, members: Sequence[str]) -> Iterator[str]:
    """An `until` that is no condition, or one that the pattern's steps can't change."""
    if until is None:
        return
    known, name = [*outline.conditions, *outline.flags], until.removeprefix("not ")
    if name not in known:
        yield f"until= names {name}, which is no condition. {_hint(name, known)}"
    elif gives_of(outline, members).isdisjoint(reads_of(outline, until)):
        yield (
            f"until= names {name}, which reads nothing that {listed(members, 'or')} returns, so it "
            f'can never change. Have it take a result, or give a step post="{name}".'
        )


def _hint(name: str, known: Iterable[str]) -> str:
    names = list(known)
    if near := get_close_matches(name, names, n=1):
        return f"Did you mean {near[0]}?"
    return f"Choose from {listed(names)}." if names else "There are none."
