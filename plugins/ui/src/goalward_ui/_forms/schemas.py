"""A type's JSON Schema, with what a form needs and the standard leaves out, under `x-` keys."""

from typing import Any, NamedTuple

from pydantic.errors import PydanticInvalidForJsonSchema
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticOmit

from goalward_ui._forms.reading import ABSENT


class Default(NamedTuple):
    """A field's default. It is `ABSENT` if there is no telling what its factory will make."""

    value: Any
    is_fixed: bool


def union_key(union: Any) -> int:
    """What tells one union in pydantic's schema from another, for as long as that schema lives."""
    return id(union["choices"])


def branches_of(union: Any) -> list[Any]:
    """The members of a union in pydantic's schema. In a tagged one, several tags may share one."""
    if isinstance(choices := union["choices"], dict):
        return list({id(choice): choice for choice in choices.values()}.values())
    return [choice[0] if isinstance(choice, tuple) else choice for choice in choices]


class FormSchema(GenerateJsonSchema):
    """`x-default` and `x-class` are positions in `defaults` and `classes`."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        self.defaults: list[Default] = []
        self.classes: list[type] = []

    def field_title_should_be_set(self, schema: Any) -> bool:
        """A field is labelled with its name, unless it was given a title."""
        return False

    def union_schema(self, schema: Any) -> JsonSchemaValue:
        """Unlike pydantic's, it keeps branches that look alike."""
        found = {}
        for at, branch in enumerate(branches_of(schema)):
            try:
                found[at] = self.generate_inner(branch)
            except (PydanticOmit, PydanticInvalidForJsonSchema):
                continue
        return {"anyOf": [*found.values()], "x-branches": [*found], "x-union": union_key(schema)}

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        return self.union_schema(schema)

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        self.defaults.append(_default_in(schema))
        return inner | {"x-default": len(self.defaults) - 1}

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "decimal"}

    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        names = [member.name for member in schema["members"]]
        return super().enum_schema(schema) | {"x-names": names} | self._class_of(schema)

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        keys = self.generate_inner(schema["keys_schema"]) if "keys_schema" in schema else {}
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else {}
        return {"type": "object", "propertyNames": keys, "additionalProperties": values}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return super().model_schema(schema) | self._class_of(schema)

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return super().dataclass_schema(schema) | self._class_of(schema)

    def _class_of(self, schema: Any) -> JsonSchemaValue:
        self.classes.append(schema["cls"])
        return {"x-class": len(self.classes) - 1}


def _default_in(schema: Any) -> Default:
    if "default" in schema:
        return Default(schema["default"], is_fixed=True)
    try:
        # One that makes an id or reads the clock gives each row of a list its own value.
        first, second = schema["default_factory"](), schema["default_factory"]()
        return Default(first if first == second else ABSENT, is_fixed=False)
    except Exception:  # It may want the other fields. Any fault in it shows when the form is sent.
        return Default(ABSENT, is_fixed=False)
