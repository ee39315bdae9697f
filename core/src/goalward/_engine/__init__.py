"""Carries out the kernel's commands in this process, and records what comes of them."""
