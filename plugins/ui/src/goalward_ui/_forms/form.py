"""A form for a type: what the page draws, and the value that a draft stands for."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, to_json

from goalward import GoalwardError
from goalward_ui._forms.building import Builder
from goalward_ui._forms.groups import Maybe, Record
from goalward_ui._forms.reading import Path, Problem, Reading, Spot
from goalward_ui._forms.schemas import FormSchema
from goalward_ui._forms.steering import Steering, without_tags

_OVERRULED = "This type's own code would read it as another kind. Give it from Python."
_OPENINGS = re.compile(r"^(?:Value error|Assertion failed), |^(?:Input|String|Value)(?= should)")


class Refusal(GoalwardError):
    """A draft has `problems`, each at its place."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(" ".join(problem.text for problem in self.problems))

    def within(self, name: str) -> list[Problem]:
        """The problems, for a draft that is part of a larger one."""
        return [problem._replace(at=(name, *problem.at)) for problem in self.problems]


class Form:
    """With a `schema`, that gives the controls and the type only checks them."""

    def __init__(self, type: Any, schema: dict[str, Any] | None = None) -> None:
        described = FormSchema()
        try:
            self._schema = TypeAdapter(type).core_schema
            shown = schema or described.generate(self._schema)
        except PydanticUserError as error:
            reason = error.message.split(". ")[0]
            raise GoalwardError(f"There can be no form for this: {reason}. Use Python.") from None
        self._shapes = Builder(shown, described.defaults, described.classes)

    def to_dict(self) -> dict[str, Any]:
        """Its `shape`, and those that are `defined` for it to refer to."""
        defined = {name: shape.to_dict() for name, shape in self._shapes.defined.items()}
        return {"shape": self._shapes.root.to_dict(), "defined": defined}

    def name_defaults(self, defaults: dict[str, str]) -> None:
        """Say what applies to each of some optional fields, if it is left blank."""
        root = self._shapes.root
        for member in root.members if isinstance(root, Record) else ():
            if isinstance(member.shape, Maybe) and member.name in defaults:
                member.shape.blank = f"{defaults[member.name]}, its default"

    def draft_of(self, value: Any) -> Any:
        """The draft that shows a value."""
        return self._shapes.root.draft_of(value)

    def read(self, draft: Any, *, has_decimal_comma: bool) -> Any:
        """The value that a draft stands for. Raises a `Refusal` with all that is wrong with it."""
        reading = Reading(has_decimal_comma)
        try:
            data = self._shapes.root.read(draft, Spot(), reading)
        except RecursionError:
            raise Refusal([Problem((), "It is nested too deeply. Give it from Python.")]) from None
        steering, value = Steering(self._schema, reading.chosen), None
        unread = list(reading.problems)
        try:
            # What couldn't be read is left out, so that the other fields are checked as well.
            value = steering.validate(_as_json(data))
        except ValidationError as error:
            for problem in (_placed(details, reading.places) for details in error.errors()):
                if not any(_overlap(problem.at, place) for place in unread):
                    reading.problems.setdefault(problem.at, problem)
        except Exception as error:  # Such as from `__post_init__`.
            if not unread:
                reading.refuse(Spot(), f"Its check raised {type(error).__name__}: {error}")
        if not reading.problems:
            for place in steering.overruled(_as_json):
                reading.refuse(Spot(place), _OVERRULED)
        if reading.problems:
            raise Refusal(reading.problems.values())
        return value


def _as_json(data: Any) -> bytes:
    return to_json(data, fallback=lambda _: None)


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def _placed(error: ErrorDetails, places: dict[Path, Path]) -> Problem:
    path = without_tags(error["loc"])
    while path and path not in places:
        path = path[:-1]
    place = places.get(path, ())
    if error["type"] == "string_pattern_mismatch":
        pattern = f"It must match the regular expression {error['ctx']['pattern']}"
        return Problem(place, "This is not written in the way that is expected.", pattern)
    text = _OPENINGS.sub(lambda found: "" if found[0].endswith(" ") else "This", error["msg"])
    return Problem(place, f"{text[:1].upper()}{text[1:]}{'' if text.endswith('.') else '.'}")
