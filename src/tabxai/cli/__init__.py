"""The command line. It turns flags into calls, and errors into one line and an exit code."""

from tabxai.cli.app import main, program

__all__ = ["main", "program"]
