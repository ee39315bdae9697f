"""What a program calls to run, plan and check agents."""
