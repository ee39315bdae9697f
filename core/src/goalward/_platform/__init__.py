"""What a program calls to run agents, and to replay their runs."""
