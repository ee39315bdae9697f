"""Settings, and the plugins that they admit."""
