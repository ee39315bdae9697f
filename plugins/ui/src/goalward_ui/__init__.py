"""A local web page for Goalward's agents, runs and questions."""

__all__: list[str] = []
