"""Flags to calls."""

from tabxai.cli.app import main

__all__ = ["main"]
