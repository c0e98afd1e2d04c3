"""`python -m tabxai`."""

from tabxai.cli import main

main()
