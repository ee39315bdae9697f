"""Conversations over AG-UI."""
