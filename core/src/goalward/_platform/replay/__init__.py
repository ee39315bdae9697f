"""Holds journals against each other, and against today's code."""
