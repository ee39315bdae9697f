"""A local web page for agents, runs and questions. Its server is imported only when it is used."""

from goalward import hookimpl

__all__: list[str] = []


@hookimpl
def goalward_commands() -> dict[str, object]:
    """Offer `ui`."""
    from goalward_ui._command import app

    return {"ui": app}
