"""Makes LangChain's Gemini client from a role's options."""

import os
from difflib import get_close_matches
from typing import Any

from langchain_core.utils import get_pydantic_field_names
from pydantic import SecretStr

from goalward import GoalwardError
from goalward_google._gemini import Gemini

_TIMEOUT_SECONDS = 300
# The name comes from the role, and Goalward does the retrying.
_OPTIONS = get_pydantic_field_names(Gemini) - {"model", "max_retries", "retries"}
_KEYS = ("api_key", "google_api_key")
_OTHER_CREDENTIALS = ("credentials", "project", "vertexai")
_VARIABLES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")


def make_model(name: str, options: dict[str, Any]) -> Gemini:
    for option in sorted(options.keys() - _OPTIONS):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(option, _OPTIONS, 1))
        raise GoalwardError(f"google:{name} has no option {option}.{hint}")
    if not (any(map(options.get, _KEYS + _OTHER_CREDENTIALS)) or any(map(os.getenv, _VARIABLES))):
        raise GoalwardError(
            f"google:{name} needs a key. Set GOOGLE_API_KEY, "
            "or project under [providers.google] for Vertex AI."
        )
    # Errors quote the options.
    keys = {key: SecretStr(options[key]) for key in _KEYS if isinstance(options.get(key), str)}
    defaults = {"timeout": _TIMEOUT_SECONDS, "require_finish_signal": True}
    return Gemini(**{**defaults, **options, **keys, "model": name, "max_retries": 0})
