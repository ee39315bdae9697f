"""`python -m goalward`."""

from goalward._cli import main

main()
