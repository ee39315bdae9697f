"""Provides `google:NAME` models, from the Gemini API."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from goalward import hookimpl

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

__all__: list[str] = []


@hookimpl
def goalward_model_providers() -> dict[str, Callable[..., "BaseChatModel"]]:
    return {"google": _make}


def _make(name: str, /, **options: Any) -> "BaseChatModel":
    # LangChain takes seconds to import, and every command loads every plugin.
    from goalward_google._model import make_model

    return make_model(name, options)
