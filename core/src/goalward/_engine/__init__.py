"""Turns the kernel's commands into jobs, in this process or through a plugin's engine."""
