"""Carries the server over stdio and HTTP, and guards the way in."""
