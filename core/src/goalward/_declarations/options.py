"""The options of a step, checked where they are written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypedDict

from goalward._declarations.errors import DefinitionError, suggest
from goalward._declarations.times import Duration, is_duration
from goalward._declarations.vocabulary import Retry

Amount: TypeAlias = float | Callable[..., float]


class ActionOptions(TypedDict, total=False):
    """The keywords of `@action` and `Subagent`."""

    cost: Amount
    value: Amount
    pre: str | Sequence[str]
    post: str | Sequence[str]
    output: str | None
    max_runs: int
    retry: Retry | None
    timeout: float | None
    model: str
    tool_groups: str | Sequence[str]
    confirm: str | None
    on_decline: Literal["stop", "reroute"]
    at_most_once: bool
    read_only: bool
    undo: Callable[..., Any] | str | None
    expires: Duration | None
    on_expiry: Literal["stop", "reroute"]
    approver: str | None


class GoalOptions(ActionOptions, total=False):
    """The keywords of `@goal`."""

    export: bool | str
    inputs: Sequence[Any] | None
    scopes: str | Sequence[str]


class Claim(NamedTuple):
    """A condition or flag, and the way that it is wanted or posted."""

    name: str
    holds: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `"paid"` or `"not paid"`."""
        match text.split():
            case [name] if name != "not":
                return cls(name, True)
            case ["not", name]:
                return cls(name, False)
        raise DefinitionError(
            f'{text!r} is not a condition. Write "name" or "not name", and use a list for several.'
        )

    @property
    def opposite(self) -> "Claim":
        """The same condition or flag, the other way."""
        return Claim(self.name, not self.holds)

    def __str__(self) -> str:
        return self.name if self.holds else f"not {self.name}"


@dataclass(frozen=True)
class Options:
    """A step's options, with the defaults filled in."""

    cost: Amount = 0
    value: Amount = 0
    pre: tuple[Claim, ...] = ()
    post: tuple[Claim, ...] = ()
    output: str | None = None
    max_runs: int = 1
    retry: Retry | None = None
    timeout: float | None = None
    model: str = "default"
    tool_groups: tuple[str, ...] = ()
    confirm: str | None = None
    on_decline: str = "stop"
    at_most_once: bool = False
    read_only: bool | None = None
    undo: Callable[..., Any] | str | None = None
    expires: Duration | None = None
    on_expiry: str = "stop"
    approver: str | None = None
    export: bool | str = False
    inputs: Sequence[Any] | None = None
    scopes: tuple[str, ...] = ()

    @property
    def has_guard(self) -> bool:
        """Whether a person is asked before the step runs, or before it runs again."""
        return bool(self.confirm or self.at_most_once)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and isfinite(value)


def _are_names(value: object) -> bool:
    return isinstance(value, str | list | tuple) and all(isinstance(name, str) for name in value)


def _is_function(value: object) -> bool:
    return isinstance(value, staticmethod | classmethod) or callable(value)


def _is_role(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value.strip())


def checked_approver(approver: str | None) -> str | None:
    """What was given as `approver=`."""
    if approver is not None and not _is_role(approver):
        raise DefinitionError(f'approver={approver!r} must be a role, such as "finance".')
    return approver


def _are_scopes(value: Any) -> bool:
    return _are_names(value) and all(scope.split() == [scope] for scope in _listed(value))


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "cost": (lambda v: callable(v) or (_is_number(v) and v >= 0), "0 or more, or a function"),
    "value": (lambda v: callable(v) or _is_number(v), "a number or a function"),
    "pre": (_are_names, "a condition's name, or a list of names"),
    "post": (_are_names, "a condition's name, or a list of names"),
    "output": (lambda v: v is None or (isinstance(v, str) and v != ""), "a name"),
    "max_runs": (lambda v: isinstance(v, int) and v >= 1, "a whole number, 1 or more"),
    "retry": (lambda v: isinstance(v, Retry | None), "a Retry, such as Retry(attempts=3)"),
    "timeout": (lambda v: v is None or (_is_number(v) and v > 0), "seconds, above 0"),
    "model": (lambda v: isinstance(v, str), "the name of a model role"),
    "tool_groups": (_are_names, "a tool group's name, or a list of names"),
    "confirm": (lambda v: v is None or (isinstance(v, str) and v != ""), "a message"),
    "on_decline": (lambda v: v in ("stop", "reroute"), '"stop" or "reroute"'),
    "at_most_once": (lambda v: isinstance(v, bool), "True or False"),
    "read_only": (lambda v: isinstance(v, bool), "True or False"),
    "undo": (
        lambda v: v is None or isinstance(v, str) or _is_function(v),
        "a function or its name",
    ),
    "expires": (lambda v: v is None or is_duration(v), "seconds or a timedelta, above 0"),
    "on_expiry": (lambda v: v in ("stop", "reroute"), '"stop" or "reroute"'),
    "approver": (lambda v: v is None or _is_role(v), 'a role, such as "finance"'),
    "export": (lambda v: isinstance(v, bool | str), "True or a tool name"),
    "inputs": (lambda v: isinstance(v, list | tuple | None), "a list of types and names"),
    "scopes": (_are_scopes, "a scope, or a list of scopes, each without spaces"),
}


def read_options(step: str, given: dict[str, Any], *, is_goal: bool) -> Options:
    """Check the keywords that a step was declared with."""
    allowed = (GoalOptions if is_goal else ActionOptions).__optional_keys__
    for name, value in given.items():
        if name not in allowed:
            cure = "Only a @goal has it." if name in _RULES else suggest(name, sorted(allowed))
            raise DefinitionError(f"{step} has no option {name}. {cure}")
        is_right, expected = _RULES[name]
        if not is_right(value):
            raise DefinitionError(f"{step} has {name}={value!r}. It must be {expected}.")
    if given.get("at_most_once") and given.get("retry") and given["retry"].on is Exception:
        raise DefinitionError(
            f"{step} can't both retry after any error and run at_most_once. Remove one of them, "
            "or name the errors after which it has surely done nothing: Retry(on=…)."
        )
    if given.get("undo") and given.get("read_only"):
        raise DefinitionError(
            f"{step} is read_only, so it has nothing to undo. Remove one of them."
        )
    lists: dict[str, Any] = {
        "pre": tuple(map(Claim.parse, _listed(given.get("pre", ())))),
        "post": tuple(map(Claim.parse, _listed(given.get("post", ())))),
        "tool_groups": _listed(given.get("tool_groups", ())),
        "scopes": _listed(given.get("scopes", ())),
    }
    return Options(**given | lists)


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
