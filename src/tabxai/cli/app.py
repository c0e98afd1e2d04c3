"""The commands, and the one place where errors become a line and an exit code."""

import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from typing import Annotated, Any

import typer

from tabxai.core.errors import InputError, MissingDependencyError, TabxaiWarning
from tabxai.core.version import __version__
from tabxai.report.writers.terminal import say, tell

_PLAIN: dict[str, Any] = {"no_args_is_help": True, "add_completion": False, "pretty_exceptions_enable": False}

app = typer.Typer(**_PLAIN)
reproduce = typer.Typer(help="Repeat a paper's experiments and set ours beside its figures.", **_PLAIN)

for group, name, module in [
    (app, "run", "run"),
    (app, "validate", "validate"),
    (app, "inspect", "inspect"),
    (app, "select", "select"),
    (app, "simplify", "simplify"),
    (app, "explain", "explain"),
    (app, "report", "report"),
    (app, "list", "listing"),
    (reproduce, "benchmark", "reproduce_benchmark"),
    (reproduce, "ofee", "reproduce_ofee"),
]:
    group.command(name)(importlib.import_module(f"tabxai.cli.{module}").command)
app.add_typer(reproduce, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"tabxai {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """How far can the explanations of a tabular model be trusted? Try: tabxai run diabetes-progression"""


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    source = "" if issubclass(category, TabxaiWarning) else f" ({category.__name__})"
    tell(f"Note{source}: {' '.join(str(message).split())}", style="yellow")


def program() -> None:
    """The console script: tune the interpreter, which is safe in our own process, and call `main`."""
    # The libraries leave a million objects that live to the end, and scanning them again and again takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # After Ctrl-C, a pool's trackers clear up after it, and would warn the user of "leaked" objects.
    os.environ["PYTHONWARNINGS"] = f"ignore:resource_tracker,{os.environ.get('PYTHONWARNINGS', '')}"
    main()


def main(arguments: list[str] | None = None) -> None:
    """Exit 0 on success, 1 if a model, explainer or metric failed, 2 for bad input."""
    # A character that the console cannot encode must not end the run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="tabxai")
        except (InputError, MissingDependencyError) as error:
            tell(f"Error: {' '.join(str(error).splitlines())}", style="red")
            sys.exit(2 if isinstance(error, InputError) else 1)
