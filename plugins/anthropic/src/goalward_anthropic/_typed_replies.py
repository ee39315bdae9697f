"""Chooses how to ask Claude for a typed reply, as no one way suits every model and schema."""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.output_parsers import JsonOutputKeyToolsParser
from langchain_core.runnables import Runnable, RunnableMap, RunnablePassthrough

from goalward_anthropic._counting import Counting

# Many later models refuse a forced tool, and their LangChain profiles don't all say so.
_CAN_BE_FORCED = ("claude-3", "claude-haiku-4", "claude-sonnet-4", "claude-opus-4")


class Claude(Counting):
    """Forces a tool if it can; else uses native JSON output if the schema fits; else offers a tool.

    LangChain's default always uses a tool, and raises when a model that can't be forced doesn't
    call it. That loses the reply and its usage, so nothing could be repaired.
    """

    def with_structured_output(
        self, schema: dict[str, Any] | type, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[LanguageModelInput, Any]:
        if "method" in kwargs or not isinstance(schema, dict) or self._can_force_a_tool():
            return super().with_structured_output(schema, include_raw=include_raw, **kwargs)
        has_native_output = (self.profile or {}).get("structured_output", True)
        if has_native_output and _fits_native_output(schema, schema.get("$defs", {})):
            return super().with_structured_output(
                schema, include_raw=include_raw, method="json_schema", **kwargs
            )
        return self._offer_as_tool(schema, include_raw)

    def _can_force_a_tool(self) -> bool:
        thinking = self.thinking or self.model_kwargs.get("thinking")
        thinks = self.reasoning_effort or (thinking and thinking["type"] != "disabled")
        return self.model.startswith(_CAN_BE_FORCED) and not thinks

    def _offer_as_tool(
        self, schema: dict[str, Any], include_raw: bool
    ) -> Runnable[LanguageModelInput, Any]:
        name = schema["title"]
        description = "Always give your answer by calling this tool, never as text."
        model = self.bind_tools(
            [{"name": name, "description": description, "input_schema": schema}]
        )
        parser = JsonOutputKeyToolsParser(key_name=name, first_tool_only=True)
        if not include_raw:
            return model | parser
        return RunnableMap(raw=model) | RunnablePassthrough.assign(
            parsed=lambda reply: parser.invoke(reply["raw"]), parsing_error=lambda _: None
        )


def _fits_native_output(schema: dict[str, Any], definitions: dict[str, Any]) -> bool:
    """Native output can't express dicts, tuples, values of any type, or recursive types."""
    if "$ref" in schema:
        unvisited = dict(definitions)
        target = unvisited.pop(schema["$ref"].rpartition("/")[2], None)
        return target is not None and _fits_native_output(target, unvisited)
    if variants := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        parts = variants
    elif schema.get("type") == "object":
        if "properties" not in schema or schema.get("additionalProperties", False) is not False:
            return False
        parts = schema["properties"].values()
    elif schema.get("type") == "array":
        parts = [schema.get("items", {})]
    else:
        return bool(schema.keys() & {"type", "enum", "const"})
    return all(_fits_native_output(part, definitions) for part in parts)
