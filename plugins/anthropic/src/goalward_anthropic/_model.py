"""Makes LangChain's Anthropic client from a role's options."""

import os
from difflib import get_close_matches
from typing import Any

from langchain_core.utils import get_pydantic_field_names

from goalward import GoalwardError
from goalward_anthropic._typed_replies import Claude

_TIMEOUT_SECONDS = 300
# Every model since Claude 4 can write this much. LangChain gives 4,096 to those it doesn't know.
_LONGEST_REPLY = 32_000
# The name comes from the role, and Goalward does the retrying.
_OPTIONS = get_pydantic_field_names(Claude) - {"model", "model_name", "max_retries"}


def make_model(name: str, options: dict[str, Any]) -> Claude:
    for option in sorted(options.keys() - _OPTIONS):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(option, _OPTIONS, 1))
        raise GoalwardError(f"anthropic:{name} has no option {option}.{hint}")
    if not _has_credentials(options):
        raise GoalwardError(f"anthropic:{name} needs a key. Set ANTHROPIC_API_KEY.")
    # Behind a base_url, LangChain would take a stream that breaks off for a whole reply.
    defaults = {"timeout": _TIMEOUT_SECONDS, "require_finish_signal": True}
    # A long reply takes minutes, and a connection that carries nothing for so long times out.
    defaults["streaming"] = True
    model = Claude(**{**defaults, **options, "model": name, "max_retries": 0})
    has_limit = options.keys() & {"max_tokens", "max_tokens_to_sample"}
    is_known = (model.profile or {}).get("max_output_tokens")
    if not (has_limit or is_known or name.startswith("claude-3")):
        model.max_tokens = _LONGEST_REPLY
    return model


def _has_credentials(options: dict[str, Any]) -> bool:
    given = any(options.get(option) for option in ("api_key", "auth_token", "credentials"))
    return given or bool(os.getenv("ANTHROPIC_API_KEY") or os.getenv("ANTHROPIC_AUTH_TOKEN"))
