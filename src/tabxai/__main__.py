"""`python -m tabxai`."""

from tabxai.cli import program

program()
