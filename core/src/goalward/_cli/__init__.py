"""The `goalward` command."""

from goalward._cli.app import app


def main() -> None:
    """Run the command that the arguments name."""
    app(prog_name="goalward")
