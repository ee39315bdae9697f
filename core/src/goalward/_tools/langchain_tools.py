"""Reads what a LangChain tool shows a model, what it hides, and what it gives."""

from typing import Any

from goalward._declarations.codec import BadValue, adapter
from goalward._declarations.errors import DefinitionError
from goalward._declarations.forms import MISSING, signature_of
from goalward._journal.events import Data
from goalward._tools.callables import unwrapped
from goalward._tools.collecting import collected_form
from goalward._tools.signatures import open_signature


def read_langchain_tool(tool: Any) -> tuple[Data, frozenset[str], Any]:
    """Its schema; the names that a model may fill only if that lists them; its return type."""
    from langchain_core.utils.function_calling import convert_to_openai_function

    schema = convert_to_openai_function(tool).get("parameters", {"type": "object"})
    function = getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run
    core = unwrapped(function).core
    hidden = set(core.keywords)
    for name, field in getattr(tool.args_schema, "model_fields", {}).items():
        hidden |= {name, field.alias or name}
    try:
        parameters = signature_of(core.function).parameters.values()
        hidden |= {p.name for p in parameters if p.default is not MISSING}
    except ValueError:  # It is built in, and has no signature to read.
        return schema, frozenset(hidden), Any
    return schema, frozenset(hidden), _returns(tool, function)


def _returns(tool: Any, function: Any) -> Any:
    """Its function's return type, where LangChain hands on that function's result as it is."""
    handles_errors = tool.handle_tool_error or tool.handle_validation_error
    if handles_errors or tool.response_format != "content":
        return Any
    try:
        declared = open_signature(unwrapped(function).core, tool.name, None).return_annotation
        form = Any if declared is MISSING else collected_form(declared)
        adapter(form)
    except (DefinitionError, BadValue):  # LangChain doesn't need it to be a type of data.
        return Any
    return form
