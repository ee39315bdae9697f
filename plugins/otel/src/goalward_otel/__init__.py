"""OpenTelemetry traces for Goalward."""

__all__: list[str] = []
