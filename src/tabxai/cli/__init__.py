"""The command line. It turns flags into calls, and errors into one line and an exit code."""

from tabxai.cli.app import main

__all__ = ["main"]
