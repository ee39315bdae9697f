"""Provides `llamacpp:NAME` models."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from goalward import hookimpl

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@hookimpl
def goalward_model_providers() -> dict[str, Callable[..., "BaseChatModel"]]:
    return {"llamacpp": _make}


def _make(name: str, /, **options: Any) -> "BaseChatModel":
    # LangChain is slow to import, and every command loads every plugin.
    from example_llamacpp._model import LlamaCppChat

    return LlamaCppChat(model=name, **options)
