"""Makes LangChain's OpenAI client from a role's options."""

import os
from difflib import get_close_matches
from typing import Any

from langchain_core.utils import get_pydantic_field_names
from pydantic import SecretStr

from goalward import GoalwardError
from goalward_openai._routing import Gpt

_TIMEOUT_SECONDS = 300
# The name comes from the role, and Goalward does the retrying.
_OPTIONS = get_pydantic_field_names(Gpt) - {"model", "model_name", "max_retries"}


def make_model(name: str, options: dict[str, Any]) -> Gpt:
    for option in sorted(options.keys() - _OPTIONS):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(option, _OPTIONS, 1))
        raise GoalwardError(f"openai:{name} has no option {option}.{hint}")
    key = _api_key(name, options)
    options = options | {
        "timeout": float(options.get("timeout", _TIMEOUT_SECONDS)),  # Variables give text.
        "api_key": SecretStr(key) if isinstance(key, str) else key,  # Errors quote the options.
    }
    # LangChain expects a stream's token count, and a mark at its end, only of OpenAI's own server.
    options = {"stream_usage": True, "require_finish_signal": True} | options
    return Gpt(model=name, max_retries=0, **options)


def _api_key(name: str, options: dict[str, Any]) -> Any:
    if key := options.get("api_key") or os.getenv("OPENAI_API_KEY"):
        return key
    if options.get("base_url") or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE"):
        return "none"  # A compatible endpoint may need no key, but the client insists on one.
    raise GoalwardError(
        f"openai:{name} needs a key. Set OPENAI_API_KEY, "
        "or base_url under [providers.openai] for an endpoint that needs none."
    )
